"""Character n-grams: how a word is cut into them, and how their vectors make up the word's."""
