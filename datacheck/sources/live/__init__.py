"""Live loaders: tf.data, Keras and torch loaders, generators, and functions that build them."""

from dataclasses import replace
from typing import Any

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.live.epochs import record
from datacheck.sources.live.loaders import is_loader, loader_of
from datacheck.sources.live.replay import replayable
from datacheck.sources.loader_facts import LoaderFacts
from datacheck.sources.parts import open_object
from datacheck.sources.source import Source

__all__ = ["is_live", "read", "replayable"]


def is_live(data: object) -> bool:
    """Whether the data is a loader, or a function that builds data."""
    return is_loader(data) or callable(data)


def read(data: Any, options: Options) -> Source:
    """One split, from a loader or a function. `options.steps` limits a pass."""
    if not is_loader(data):
        source, *others = open_object(data(), options)
        if others:
            raise UsageError("the function returns several splits where one is wanted")
        return source
    loader = loader_of(data)
    epoch = record(loader, options)
    format = loader.format if epoch.is_batched else f"{loader.format} (not batched)"
    facts = LoaderFacts(batch_size=epoch.batch_size) if epoch.batch_size else None
    return replace(Source(format, epoch.shards, label=epoch.label), loader=facts)
