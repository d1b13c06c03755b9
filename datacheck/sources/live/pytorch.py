"""torch loaders and datasets. Imported only when the user has given one."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

from torch.utils.data import (
    BatchSampler,
    DataLoader,
    Dataset,
    IterableDataset,
    RandomSampler,
    Subset,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

from datacheck.sources.live.code import definition
from datacheck.sources.live.loaders import Loader, length_of
from datacheck.sources.loader_facts import Call, Structure

#: The attributes in which datasets customarily keep their augmentation.
_TRANSFORMS = ("transform", "transforms", "augment", "augmentation", "augmentations")


def loader_of(data: Any) -> Loader:
    is_loader = isinstance(data, DataLoader)
    dataset = innermost = data.dataset if is_loader else data
    is_stream = isinstance(dataset, IterableDataset)
    has_batches = is_loader and data.batch_sampler is not None
    while isinstance(getattr(innermost, "dataset", None), Dataset):
        innermost = innermost.dataset
    return Loader(
        format="torch DataLoader" if is_loader else "torch Dataset",
        library="torch",
        start=partial(_epoch, data, count()) if is_loader or is_stream else partial(_samples, data),
        length=length_of(data),
        may_be_endless=is_stream and length_of(data) is None,
        is_batched=True if has_batches else None if is_loader or is_stream else False,
        may_drop=has_batches and getattr(data.batch_sampler, "drop_last", True),
        owner=dataset,
        code=definition(getattr(innermost, "__iter__" if is_stream else "__getitem__", None)),
        workers=data.num_workers if is_loader and is_stream else 0,
    )


def for_audit(data: Any) -> Loader:
    loader = loader_of(data)
    if not isinstance(data, DataLoader):
        return replace(loader, stages={(): lambda: loader_of(_untransformed(data))})
    if isinstance(data.dataset, IterableDataset):
        plain = _copy(data, dataset=_untransformed(data.dataset), _iterator=None)
        return replace(loader, stages={(): partial(loader_of, plain)})
    if data.batch_sampler is None or length_of(data) is None:
        return loader

    sampler: Any = getattr(data.batch_sampler, "sampler", None)
    drawn = _drawable(sampler)
    if drawn and (sampler.replacement or len(sampler) < len(drawn)):
        # A pass would miss many samples, and any of them may be at fault.
        batches = _copy(data.batch_sampler, sampler=SubsetRandomSampler(drawn), drop_last=False)
        loader = replace(
            loader_of(_copy(data, batch_sampler=batches, _iterator=None)),
            format="torch DataLoader (each sample once)",
            structure=Structure(sampler=Call(type(sampler).__name__)),
        )
    drawn = drawn or _drawn(data.batch_sampler)
    indices = sorted(set(drawn))
    is_repeated = len(indices) < len(drawn)
    return replace(
        loader,
        is_repeated=is_repeated,
        lap=partial(_in_order, data.dataset, indices) if is_repeated else None,
        stages={(): lambda: _in_order(_untransformed(data.dataset), indices)},
    )


def _drawable(sampler: Any) -> list[int]:
    """All that it can draw, if it is one of torch's own random samplers."""
    if type(sampler) is WeightedRandomSampler:
        return list(sampler.weights.nonzero().flatten().tolist())
    return list(range(len(sampler.data_source))) if type(sampler) is RandomSampler else []


def _drawn(batches: Any) -> list[int]:
    """In one epoch. A sampler that is an iterator would be used up, and others may draw keys."""
    if isinstance(batches, Iterator) or isinstance(getattr(batches, "sampler", None), Iterator):
        return []
    whole = _copy(batches, drop_last=False) if type(batches) is BatchSampler else batches
    drawn = [index for batch in islice(whole, len(whole)) for index in batch]
    return list(map(int, drawn)) if all(hasattr(each, "__index__") for each in drawn) else []


def _in_order(dataset: Any, indices: list[int]) -> Loader:
    """Uncollated, since shapes may differ, and collating may pad or augment."""
    return replace(loader_of(Subset(dataset, indices)), owner=None)


def _epoch(data: Any, epochs: Iterator[int]) -> Iterator[Any]:
    """A DistributedSampler shuffles anew only when it is told the epoch, as training tells it."""
    sampler: Any = getattr(data, "sampler", None)
    if hasattr(sampler, "set_epoch"):
        sampler.set_epoch(next(epochs))
    yield from data


def _samples(dataset: Any) -> Iterator[Any]:
    return (dataset[index] for index in range(len(dataset)))


def _untransformed(dataset: Any) -> Any:
    """A shallow copy whose transforms do nothing."""
    own = getattr(dataset, "__dict__", {})
    changes: dict[str, Any] = {name: _unchanged for name in _TRANSFORMS if callable(own.get(name))}
    if isinstance(own.get("dataset"), Dataset):
        changes["dataset"] = _untransformed(dataset.dataset)
    if isinstance(own.get("datasets"), list):
        changes["datasets"] = list(map(_untransformed, dataset.datasets))
    return _copy(dataset, **changes) if changes else dataset


def _unchanged(*parts: Any, **named: Any) -> Any:
    """Called as torchvision's transforms are, or by name as Albumentations' are."""
    return named or (parts[0] if len(parts) == 1 else parts)


def _copy(value: Any, **changes: Any) -> Any:
    changed = copy(value)
    vars(changed).update(changes)
    return changed
