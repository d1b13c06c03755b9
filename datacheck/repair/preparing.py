"""The steps of `[prepare]` that come before the split. They are costly, so they run once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from datacheck.checks import phantom_rain
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair import blocks, function
from datacheck.repair.cells import Mender
from datacheck.repair.settings import EVERY, STATISTICS, Preparation
from datacheck.scan.heads import peek
from datacheck.scan.plan import Plan
from datacheck.scan.work.threads import Stream, map_shards
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Damage, Shard


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    options: Options
    notes: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)  #: features that were mended and then used up


def require_radar(plan: Plan) -> Plan:
    if not phantom_rain.grids(plan):
        what = "no feature holds frames" if plan.station else "the station's place is unknown"
        raise UsageError(
            f"phantom rain cannot be removed: {what} (see station); "
            "for polar scans, use datacheck.radar.polar_mask"
        )
    return plan


def prepare(
    dataset: Dataset, options: Options, settings: Preparation, home: Path, scratch: Path
) -> Prepared:
    if settings.function is None and not settings.remove_phantom_rain:
        return Prepared(dataset, options)
    transform = function.load(settings.function, home) if settings.function else None
    # The roles may belong to features that the function has yet to make.
    roles = replace(options, label=None, group=None, time=None, features=())
    before = _plan(dataset, roles if transform else options)
    fills = settings.fill or {}
    mender = Mender(
        {name: value for name, value in fills.items() if name != EVERY and value not in STATISTICS},
        settings.placeholders or {},
        radar=require_radar(before) if settings.remove_phantom_rain else None,
    )

    def spool(path: Path, stream: Stream) -> Shard:
        damage = []
        with path.open("wb") as file:
            for item in stream:
                if isinstance(item, Damage):
                    damage.append(item)
                else:
                    block = mender.mended(item)
                    blocks.dump(transform(block) if transform else block, file)
        return partial(_replay, path, damage)

    splits = {}
    for name, sources in dataset.splits.items():
        work = [(scratch / f"read-{name}-{at}", s) for at, s in enumerate(dataset.shards(name))]
        # One at a time and in order, so that a function may carry frames from block to block.
        done = map_shards(spool, work, 1 if transform else options.threads)
        splits[name] = [replace(sources[0], shards=[shard for _, shard in done])]
    dataset, notes = replace(dataset, splits=splits), mender.notes
    if transform is None:
        return Prepared(dataset, options, notes)

    notes.append(f"applied {settings.function}")
    after = _plan(dataset, roles)
    changes: dict[str, None] = {} if before.label in after.traits else {"label": None}
    frames = {before.traits[name].shape for name in phantom_rain.grids(before)}
    if frames and not any(_holds(trait.shape, frames) for trait in after.traits.values()):
        changes["station"] = None
        options = replace(options, radar=None, station=None, watch=())
        if not settings.remove_phantom_rain:
            notes.append(
                "phantom rain was neither removed nor checked: the function left no frames"
            )
    splits = {name: [replace(source, **changes)] for name, [source] in splits.items()}  # type: ignore[arg-type]
    seen = [name for name in before.traits if fills.get(name) not in STATISTICS]
    return Prepared(replace(dataset, splits=splits), options, notes, seen)


def _plan(dataset: Dataset, options: Options) -> Plan:
    heads = {name: peek(dataset.shards(name))[0] for name in dataset.splits}
    return Plan.make(heads, [each for own in dataset.splits.values() for each in own], options)


def _holds(shape: tuple[int | None, ...], frames: set[tuple[int | None, ...]]) -> bool:
    """Whether the shape has a frame's rows and columns, with channels first or last."""
    return bool({shape[-2:], shape[-3:-1]} & {frame[-2:] for frame in frames}) or shape in frames


def _replay(path: Path, damage: list[Damage]) -> Iterator[Block | Damage]:
    yield from blocks.read(path)
    yield from damage
