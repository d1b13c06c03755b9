"""Brute force: the distance from each test image to every training image."""

import sys
from pathlib import Path

import numpy as np

train, test = (np.load(Path(sys.argv[1]) / f"{split}.npy") for split in ("train", "test"))
train, test = (each.reshape(len(each), -1).astype(np.float32) - 128 for each in (train, test))
lengths, nearest = (train**2).sum(axis=1), []
for batch in np.array_split(test, max(1, len(test) // 1000)):
    nearest.append((lengths - 2 * batch @ train.T).min(axis=1) + (batch**2).sum(axis=1))
print((np.concatenate(nearest) < 8**2 * train.shape[1]).sum(), "copies")
