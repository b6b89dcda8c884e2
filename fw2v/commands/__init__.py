"""The subcommands, a module each. They import their work late, to keep `--help` instant."""
