"""From a source of text to a vocabulary and a spool of word ids."""
