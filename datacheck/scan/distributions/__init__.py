"""The statistics of many features, compared between splits."""
