"""Near copies across splits: of tensors, of rows of numbers, and of text."""
