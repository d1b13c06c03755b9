"""The arrays that `scipy.sparse.save_npz` writes, read as the rows of their matrix."""

from functools import cache

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Named, Unreadable, Variable, unnamed_dims

FORMAT = "SciPy sparse (.npz)"


def is_sparse(named: Named) -> bool:
    return {"format", "shape", "data"} <= named.keys() and named["format"].dtype.kind in "SU"


def matrix(named: Named) -> Variable:
    kind, shape = str(named["format"].whole().astype(str)), tuple(named["shape"].whole().tolist())
    if kind not in ("csr", "csc", "coo") or len(shape) != 2 or min(shape) < 0:
        raise Unreadable(
            f"it is a sparse {kind} array shaped {shape}",
            cause="Only matrices in the formats csr, csc and coo are read.",
            fix="Save matrix.tocsr().",
        )

    @cache
    def cells() -> tuple[Array, Array, Array]:
        """Their rows, ascending, their columns and their values."""
        if kind == "coo":
            rows, columns = named["row"].whole(), named["col"].whole()
        else:
            counts, minor = np.diff(named["indptr"].whole()), named["indices"].whole()
            if counts.sum() != len(minor):
                raise Unreadable("its index pointers do not match its indices")
            major = np.repeat(np.arange(len(counts)), counts)
            rows, columns = (major, minor) if kind == "csr" else (minor, major)
        np.ravel_multi_index((rows, columns), shape)  # It fails on a cell outside the matrix.
        order = np.argsort(rows, kind="stable")
        return rows[order], columns[order], named["data"].whole()[order]

    def read(axis: int, start: int, stop: int) -> Array:
        if axis:
            raise Unreadable("the samples of a sparse matrix must be its rows")
        rows, columns, values = cells()
        own = slice(*rows.searchsorted([start, stop]))
        dense = np.zeros((stop - start, shape[1]), values.dtype)
        np.add.at(dense, (rows[own] - start, columns[own]), values[own])  # Repeats add up.
        return dense

    return Variable("x", unnamed_dims(2), shape, named["data"].dtype, read)
