"""Readers and writers of file formats, in terms of plain lists and arrays."""
