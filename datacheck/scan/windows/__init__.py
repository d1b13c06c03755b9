"""Samples that are overlapping windows of something larger."""
