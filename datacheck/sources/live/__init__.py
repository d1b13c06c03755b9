"""Live loaders: tf.data, Keras and torch loaders, generators, and functions that build them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from datacheck.options import Options
from datacheck.sources.discovery import as_paths, open_paths
from datacheck.sources.live.functions import built, is_named, named
from datacheck.sources.live.loaders import is_loader, loader_of
from datacheck.sources.live.passes import source_of
from datacheck.sources.live.replay import replayable
from datacheck.sources.parts import open_object
from datacheck.sources.source import Source
from datacheck.sources.splits import split_of

__all__ = ["is_live", "names_functions", "open_live", "read", "replayable"]


def is_live(data: object) -> bool:
    """Whether the data is a loader, a function that builds data, or several loaders by split."""
    members = _splits(data).values()
    return is_loader(data) or callable(data) or any(map(_is_running, members))


def names_functions(data: object) -> bool:
    """Whether the data is given as `module.py:function`."""
    return any(map(is_named, data if isinstance(data, list) else [data]))


def read(loader: Any, options: Options) -> Source:
    """One split, as training will read it: an endless loader needs `options.steps`."""
    return source_of(loader_of(loader, options), options)


def open_live(data: Any, options: Options, again: Callable[[], Any] | None = None) -> list[Source]:
    """`again` builds the same data anew."""
    if names_functions(data):
        listed = data if isinstance(data, list) else [data]
        return [source for path in listed for source in _open_named(path, options)]
    if splits := _splits(data):
        second = cache(lambda: _splits(again())) if again else None
        return [
            replace(source, split=split)
            for split, each in splits.items()
            for source in open_live(each, options, second and partial(_member, second, split))
        ]
    if is_loader(data):
        loader = loader_of(data, options, again)
        if loader.length == math.inf and options.steps is None:
            loader = loader.epoch() or loader
        return [source_of(loader, options)]
    if callable(data):
        return open_live(built(data), options, partial(built, data))
    if (paths := as_paths(data)) is None:
        return open_object(data, options)
    strays: dict[str, str] = {}
    first, *others = open_paths(paths, options, None, strays)
    return [replace(first, passed_over=strays | first.passed_over), *others]


def _open_named(path: str, options: Options) -> list[Source]:
    """A function's name may name its split, as a file's does."""
    if not is_named(path):
        return open_live(path, options)
    split, _ = split_of(path.rpartition(":")[2])
    return [replace(each, split=each.split or split) for each in open_live(named(path), options)]


def _member(splits: Callable[[], dict[str, Any]], split: str) -> Any:
    return splits()[split]


def _is_running(data: object) -> bool:
    return callable(data) or (is_loader(data) and not isinstance(data, list))


def _splits(data: Any) -> dict[str, Any]:
    """The members of `(train, val)`, `(train, val, test)` or a dict by split. Else nothing."""
    if isinstance(data, Mapping):
        names = [split_of(str(key)) for key in data]
        splits = {
            split: data[key]
            for key, (split, rest) in zip(data, names, strict=True)
            if split and not rest
        }
        return splits if len(splits) == len(data) else {}
    if isinstance(data, tuple | list) and len(data) in (2, 3) and _are_splits(data):
        return dict(zip(("train", "val", "test"), data, strict=False))
    return {}


def _are_splits(members: Any) -> bool:
    if any(map(_is_running, members)):
        return True
    # `(x, y), (x, y)`: unlike several inputs and several labels, they differ in length.
    are_pairs = isinstance(members, tuple) and all(type(each) is tuple for each in members)
    if not are_pairs:
        return False
    lengths = [{getattr(part, "shape", ())[:1] for part in each} for each in members]
    return all(len(each) == 1 for each in lengths) and len(set().union(*lengths)) > 1
