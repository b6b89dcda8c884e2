"""Every kind of input as bytes of text: files, tables, graphs and Python's iterables."""
