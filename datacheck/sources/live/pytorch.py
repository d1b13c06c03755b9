"""torch loaders and datasets. Imported only when the user has given one."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from datacheck.sources.live.code import definition
from datacheck.sources.live.loaders import Loader, length_of


def loader_of(data: Any) -> Loader:
    is_loader = isinstance(data, DataLoader)
    dataset = data.dataset if is_loader else data
    is_stream = isinstance(dataset, IterableDataset)
    if is_loader:
        is_batched = data.batch_sampler is not None or None
    else:
        is_batched = None if is_stream else False
    innermost = dataset
    while hasattr(innermost, "dataset"):
        innermost = innermost.dataset
    loader = Loader(
        format="torch DataLoader" if is_loader else "torch Dataset",
        library="torch",
        start=partial(iter, data) if is_loader or is_stream else partial(_samples, data),
        length=length_of(data),
        may_be_endless=is_stream and length_of(data) is None,
        is_batched=is_batched,
        owner=dataset,
        code=definition(innermost.__iter__ if is_stream else innermost.__getitem__),
        workers=data.num_workers if is_loader and is_stream else 0,
    )
    if is_stream:
        return loader
    if is_loader and getattr(data.sampler, "replacement", False):
        lap = partial(_in_order, data, dataset)
        loader = replace(loader, is_repeated=True, lap=lap)
    if (plain := _untransformed(dataset)) is not None:
        loader = replace(loader, stages={(): partial(_in_order, data, plain)})
    return loader


def _in_order(data: Any, dataset: Any) -> Loader:
    """Each sample that the loader can draw, once and uncollated, since shapes may differ."""
    indices = None
    if isinstance(data, DataLoader):
        if hasattr(data.sampler, "weights"):
            indices = data.sampler.weights.nonzero().flatten().tolist()
        elif data.batch_sampler is not None and not getattr(data.sampler, "replacement", False):
            is_whole = type(data.batch_sampler).__name__ == "BatchSampler"
            drawn = [data.sampler] if is_whole else data.batch_sampler
            indices = sorted({int(index) for batch in drawn for index in batch})
    return Loader(
        format="torch Dataset",
        library="torch",
        start=partial(_samples, dataset, indices),
        length=len(dataset if indices is None else indices),
        is_batched=False,
    )


def _samples(dataset: Any, indices: list[int] | None = None) -> Iterator[Any]:
    return (dataset[index] for index in (range(len(dataset)) if indices is None else indices))


def _untransformed(dataset: Any) -> Any:
    """A shallow copy whose `transform`, torchvision's name for augmentation, does nothing."""
    changes = {}
    if callable(vars(dataset).get("transform")):
        changes["transform"] = lambda sample: sample
    if "dataset" in vars(dataset) and (inner := _untransformed(dataset.dataset)) is not None:
        changes["dataset"] = inner
    if not changes:
        return None
    plain = copy(dataset)
    vars(plain).update(changes)
    return plain
