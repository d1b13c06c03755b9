"""The pass over every cell, and the summary that it leaves of each feature."""
