"""HTML pages that are one file each, and need no server and no network."""
