"""A second scan, of loaders' samples before augmentation and repeats hide their copies."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import prod

from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.sources.dataset import Dataset
from datacheck.sources.loader_facts import LoaderFacts, Reading

#: Splits on one scale have means within this many deviations, and deviations within this factor.
_NEAR, _FACTOR = 0.5, 1.5


def upstream_scan(scan: Scan, run: Callable[[Dataset], Scan]) -> Scan | None:
    """The first way of reading that leaves the splits comparable, if there is one."""
    loaders = {name: facts for name in scan.splits if (facts := scan.dataset.loader(name))}
    laps = {name: facts.lap for name, facts in loaders.items() if facts.lap}
    for stages in _stages(loaders):
        found = _scan(scan, laps | stages, run)
        if found and _holds_samples(found, scan) and _is_on_one_scale(found):
            others = (found.dataset.loader(name) for name in found.splits)
            if not any(facts.is_augmented for facts in others if facts):
                return found
    return _scan(scan, laps, run) if laps else None


def _stages(loaders: Mapping[str, LoaderFacts]) -> Iterator[dict[str, Reading]]:
    """Points that every split's transforms pass through, latest first."""
    staged = {name: facts.stages for name, facts in loaders.items() if facts.stages}
    if any(loaders[name].is_augmented for name in staged):
        for key in next(iter(staged.values())):
            if all(key in stages for stages in staged.values()):
                yield {name: stages[key] for name, stages in staged.items()}


def _scan(
    scan: Scan, readings: Mapping[str, Reading], run: Callable[[Dataset], Scan]
) -> Scan | None:
    try:
        splits = scan.dataset.splits | {name: [read()] for name, read in readings.items()}
        found = run(replace(scan.dataset, splits=splits))
    except Exception:  # The user's code need not work in part. The checks are then skipped.
        return None
    is_whole = all(found.splits[name].size and not found.splits[name].damage for name in readings)
    return found if is_whole else None


def _inputs(scan: Scan, split: str) -> list[Feature]:
    features = scan.splits[split].features
    return [features[name] for name in sorted(features) if scan.plan.is_input(name)]


def _holds_samples(found: Scan, scan: Scan) -> bool:
    """Upstream there may be only indices, file names or encoded records."""

    def has_tensors(of: Scan, split: str) -> bool:
        return any(prod(axis or 2 for axis in each.shape) > 1 for each in _inputs(of, split))

    return all(has_tensors(found, name) or not has_tensors(scan, name) for name in scan.splits)


def _is_on_one_scale(scan: Scan) -> bool:
    first, *others = (_inputs(scan, name) for name in scan.splits)
    return not scan.plan.unshared and all(
        len(first) == len(other) and all(map(_are_alike, first, other)) for other in others
    )


def _are_alike(one: Feature, other: Feature) -> bool:
    axes = zip(one.shape, other.shape, strict=False)
    if len(one.shape) != len(other.shape) or any(a and b and a != b for a, b in axes):
        return False
    if one.kind != "number" or other.kind != "number":
        return one.kind == other.kind
    a, b = one.values.pooled(), other.values.pooled()
    narrow, wide = sorted([a.deviation, b.deviation])
    return bool(abs(a.mean - b.mean) <= _NEAR * wide and wide <= _FACTOR * narrow)
