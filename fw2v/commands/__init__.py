"""One short file for each command. They import their jobs late, to keep `--help` instant."""
