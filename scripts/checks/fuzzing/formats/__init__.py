"""The samples of each format, and the changes that are made to them."""
