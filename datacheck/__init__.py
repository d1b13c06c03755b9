"""Find the data bugs that silently ruin ML training."""
