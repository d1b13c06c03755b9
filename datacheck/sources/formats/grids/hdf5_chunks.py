"""Read a range of an HDF5 dataset."""

import h5py
import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import along


def read(dataset: h5py.Dataset, axis: int, start: int, stop: int) -> Array:
    return np.asarray(dataset[along(axis, start, stop, dataset.ndim)])
