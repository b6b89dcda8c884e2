"""From bytes of text to tokens and their ids."""
