"""Blocks in, summaries that merge out. All the hot loops are here."""
