"""The subcommands. They import their work late, to keep `--help` instant."""
