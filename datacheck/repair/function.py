"""The user's own preparation: a function from a dict of arrays to another."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.scan.cells.feature import void_cells
from datacheck.sources.block import Block, Column
from datacheck.sources.live.functions import defined

#: The key under which the function meets the times of frames, which are not a feature.
TIMES = "time"


def find(reference: str, folder: Path) -> Callable[..., Any]:
    """`module.py:function`, relative to the folder, or `package.module:function`."""
    module, _, name = reference.rpartition(":")
    if not module:
        raise UsageError(f'function must look like "module.py:function", not {reference!r}')
    file = folder / (module if module.endswith(".py") else f"{module}.py")
    if file.is_file():
        function = defined(file, name)
    elif module.endswith(".py"):
        raise UsageError(f"cannot load {module}: there is no such file")
    else:
        try:
            function = getattr(importlib.import_module(module), name, None)
        except Exception as error:
            raise UsageError(f"cannot load {module}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise UsageError(f"{module} has no function {name!r}")
    return cast("Callable[..., Any]", function)


def load(reference: str, folder: Path) -> Callable[[Block], Block]:
    function, lock = find(reference, folder), Lock()

    def apply(block: Block) -> Block:
        arrays = {feature: _array(column) for feature, column in block.columns.items()}
        has_times = block.times is not None and TIMES not in arrays
        if has_times:
            arrays[TIMES] = np.array(block.times)
        try:
            with lock:
                made = function(arrays)
            return _block(made, block, has_times)
        except Exception as error:
            what = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            raise UsageError(f"{reference} failed: {what}") from error

    return apply


def _array(column: Column) -> Any:
    """A copy, masked where values are masked or missing. Samples of several shapes make a list."""
    if column.is_text:
        text, bounds = column.values.tobytes(), column.bounds.tolist()
        words = [text[a:b].decode(errors="replace") for a, b in pairwise(bounds)]
        values, mask = np.array(words, object), column.missing
    else:
        values, mask = column.values.copy(), void_cells(column)
        mask = mask.copy() if column.mask is None else mask | column.mask
        if column.offsets is not None:
            copy = replace(column, values=values, mask=mask if mask.any() else None)
            return [copy.sample(index) for index in range(len(copy))]
    return values if mask is None or not mask.any() else np.ma.array(values, mask=mask)


def _block(made: Any, given: Block, has_times: bool) -> Block:
    if not isinstance(made, Mapping) or not made:
        raise UsageError(f"it must return a dict of arrays, not {type(made).__name__}")
    sizes = {name: len(array) for name, array in made.items()}
    size = max(sizes.values())
    if min(sizes.values()) != size:
        raise UsageError(f"the arrays that it returned differ in length: {sizes}")
    if not size:
        return Block({}, 0)
    columns = {str(name): _column(array, given.columns.get(name)) for name, array in made.items()}
    times = given.times
    if has_times and TIMES in columns:
        times = columns.pop(TIMES).values
    elif times is not None and size != given.size:
        if has_times:
            raise UsageError(f"it changed the number of samples, so it must return {TIMES!r} too")
        times = None
    files = given.files if size == given.size or len(given.files) == 1 else ()
    return Block(columns, size, files, times)


def _column(made: Any, before: Column | None) -> Column:
    if isinstance(made, list | tuple) and isinstance(made[0], np.ndarray):
        return Column.stack(made)
    array: Array = np.asanyarray(made)
    if array.dtype == object:
        words = np.ma.getdata(array)
        is_none = np.equal(words, np.array(None))
        if not all(isinstance(word, str) for word in words[~is_none]):
            raise UsageError("an array of objects must hold text")
        array = np.ma.array(words.astype(str), mask=np.ma.getmaskarray(array) | is_none)
    column = Column.of(array)
    if before is not None and array.ndim == 1 and (before.tabular or before.missing is not None):
        missing = column.missing if column.is_text else column.mask
        return replace(column, mask=None, missing=missing, tabular=before.tabular)
    return column
