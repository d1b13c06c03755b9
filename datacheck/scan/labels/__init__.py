"""What the inputs say about the labels."""
