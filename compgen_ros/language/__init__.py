"""Words, sentences, and the paper's conditions and splits."""
