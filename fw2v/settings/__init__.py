"""Each setting's one declaration, from which flags, help and checks derive."""
