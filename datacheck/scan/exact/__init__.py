"""Samples that recur exactly, and whether chance explains them."""
