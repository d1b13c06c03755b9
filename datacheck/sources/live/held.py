"""The arrays that a loader holds, watched for a transform that writes to them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.live.code import raised_at
from datacheck.sources.live.tensors import is_a
from datacheck.sources.loader_facts import Call

_MOST_ITEMS, _DEPTH = 64, 4


class Held:
    def __init__(self, owner: Any) -> None:
        self._owner = owner
        self._changed: dict[str, tuple[Array, int]] | None = None  #: in every pass so far

    @contextmanager
    def watching(self) -> Iterator[None]:
        """One pass. The arrays are found anew, since a shuffle may have replaced them."""
        found = {id(each[1]): each for each in _arrays("", self._owner, _DEPTH, None)}.values()
        sums = [_sum(array) for _, array, _ in found]
        yield
        self._changed = {
            name: (array, samples)
            for (name, array, samples), before in zip(found, sums, strict=True)
            if (self._changed is None or name in self._changed) and _sum(array) != before
        }
        if not self._changed:
            self._owner = None

    def overwritten(
        self, batch_size: int, labels_changed: bool, start: Callable[[], Iterator[Any]]
    ) -> Call | None:
        """A cache changes in one pass only, and a reused buffer holds one batch."""
        now = {name: array for name, array, _ in _arrays("", self._owner, _DEPTH, None)}
        for name, (array, samples) in (self._changed or {}).items():
            is_data = labels_changed or array.ndim > 1 or samples != len(array)
            if samples > batch_size and is_data:
                return _writer(now.get(name, array), start) or Call(name)
        return None


def _sum(array: Array) -> int:
    """Of the cells' bits, which a shuffle in place leaves as it is."""
    return int(array.view(f"u{array.itemsize}").sum(dtype=np.uint64))


def _arrays(
    name: str, value: Any, depth: int, among: int | None
) -> Iterator[tuple[str, Array, int]]:
    """Each with its name, and the number of samples that it or its list holds."""
    if is_a(value, "torch", "Tensor"):
        try:
            value = value.detach().numpy()
        except (TypeError, RuntimeError):  # Not in NumPy's reach, as on a GPU.
            return
    if isinstance(value, np.ndarray):
        is_plain = value.ndim and value.dtype.kind in "biuf" and value.dtype.itemsize <= 8
        if is_plain and value.flags.writeable:
            yield name, value, max(among or 0, len(value))
    elif depth and isinstance(value, list | tuple):
        for index, item in enumerate(value[:_MOST_ITEMS]):
            yield from _arrays(f"{name}[{index}]", item, depth - 1, max(among or 0, len(value)))
    elif depth:
        for key, item in islice(_variables(value).items(), _MOST_ITEMS):
            yield from _arrays(f"{name}.{key}".lstrip("."), item, depth - 1, among)


def _variables(value: Any) -> Mapping[Any, Any]:
    if inspect.isgenerator(value) and value.gi_frame:
        frame = value.gi_frame
        used = {
            key: frame.f_globals[key] for key in frame.f_code.co_names if key in frame.f_globals
        }
        return used | dict(frame.f_locals)
    if inspect.isfunction(value):
        try:
            found = inspect.getclosurevars(value)
        except ValueError:  # A variable that is not yet set.
            return {}
        return {**found.globals, **found.nonlocals}
    if inspect.ismodule(value) or inspect.isclass(value):
        return {}
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})


def _writer(array: Array, start: Callable[[], Iterator[Any]]) -> Call | None:
    """While the array is read-only, the line that writes to it raises."""
    try:
        array.flags.writeable = True
    except ValueError:  # A torch tensor's memory, which ignores the flag.
        return None
    array.flags.writeable = False
    try:
        for _ in islice(start(), 4):
            pass
    except Exception as error:
        line = raised_at(error) if "read-only" in str(error) else None
        is_own = line and "shuffle" not in line.text and isinstance(error, ValueError)
        return line if is_own else None
    finally:
        array.flags.writeable = True
    return None
