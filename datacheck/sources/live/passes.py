"""A loader as a source: the first pass is audited, and the second is compared with it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.live.epochs import Epoch
from datacheck.sources.live.hashes import lap_length
from datacheck.sources.live.held import Held
from datacheck.sources.live.loaders import Loader
from datacheck.sources.loader_facts import Call, LoaderFacts, Pass, among
from datacheck.sources.source import Damage, Shard, Source
from datacheck.wording import counted


def source_of(loader: Loader, options: Options) -> Source:
    if options.validation_split and loader.format != "list":
        raise UsageError("validation_split cuts arrays, not loaders: give a val loader instead")
    held = Held(None if loader.runs_once else loader.owner)
    with held.watching():
        first = Epoch(loader, options, 1 if loader.runs_once else 2)
    epochs = [first]
    if not loader.runs_once and first.sizes and not first.damage:
        with held.watching():
            epochs.append(Epoch(loader, options, 0, is_kept=False))

    def reading(make: Callable[[], Loader]) -> Callable[[], Source]:
        return partial(_read_again, make, replace(options, batch_size=first.batch_size))

    passes = tuple(each.measured for each in epochs if not each.damage)
    has_changed = len(passes) < 2 or _has_changed(*passes)
    # In part of a pass, other samples cannot be told from other values.
    is_explained = loader.is_random is False and (len(passes) < 2 or passes[0].is_cut)
    is_padded = first.unpacker.is_padded and loader.has_own_batches
    facts = LoaderFacts(
        batch_size=first.batch_size,
        is_augmented=bool(loader.is_random or is_padded) or (has_changed and not is_explained),
        hider=_hider(loader, is_padded),
        is_padded=is_padded,
        is_repeated=loader.is_repeated,
        library=loader.library,
        code=loader.code,
        workers=loader.workers,
        passes=passes,
        structure=loader.structure,
        overwritten=_overwritten(held, loader, epochs),
        seconds=sum(each.seconds for each in epochs),
        lap=reading(loader.lap) if loader.lap else None,
        stages={key: reading(make) for key, make in loader.stages.items()},
    )
    damage = [each for epoch in epochs for each in epoch.damage]
    source = Source(
        loader.format if first.unpacker.is_batched else f"{loader.format} (not batched)",
        [*first.shards, partial(iter, damage)],
        label=first.unpacker.label,
        loader=facts,
        passed_over=loader.passed_over,
    )
    return _cut_short(source, facts, first) if first.measured.is_cut else source


def _has_changed(first: Pass, second: Pass) -> bool:
    if len(first.sizes) == 1:  # What may have been dropped could explain half of a lone batch.
        return not among(second.inputs, first.inputs).all()
    return bool(len(second.new_since(first)))


def _hider(loader: Loader, is_padded: bool) -> str:
    if is_padded:
        return "the padding"
    return "random sampling" if loader.is_random is False else "random augmentation"


def _overwritten(held: Held, loader: Loader, epochs: list[Epoch]) -> Call | None:
    first, second = epochs[0].measured, epochs[-1].measured
    labels_changed = not among(second.labels, first.labels).all()
    if not labels_changed and not len(second.new_since(first)):
        return None
    return held.overwritten(max(epochs[0].sizes), labels_changed, loader.start)


def _read_again(make: Callable[[], Loader], options: Options) -> Source:
    loader = make()
    if loader.library == "torch" and loader.is_batched is False:
        # It comes in stored order, so a glance can spare two passes that would be of no use.
        one, other = (Epoch(loader, replace(options, steps=2), 0).measured for _ in range(2))
        if len(other.new_since(one)):
            raise UsageError("the dataset itself is random")
    return source_of(replace(loader, runs_once=loader.is_random is not None), options)


def _cut_short(source: Source, facts: LoaderFacts, first: Epoch) -> Source:
    """Say so, and find where a loader that does not declare its repeats came round again."""
    read = counted(len(first.sizes), *(["batch", "batches"] if facts.batch_size else ["sample"]))
    source = replace(source, format=f"{source.format} (first {read})")
    size = lap_length(first.measured.inputs, max(16, *first.sizes))
    # What several workers each yield comes again at once, and is no lap.
    if size == len(first.measured.inputs) or facts.workers > 1:
        return replace(source, loader=replace(facts, part_read=f"the first {read}"))
    if facts.is_repeated:
        return source
    lap = replace(source, shards=[partial(_head, source.shards, size)])
    return replace(source, loader=replace(facts, is_repeated=True, lap=lambda: lap))


def _head(shards: list[Shard], size: int) -> Iterator[Block | Damage]:
    for block in (item for shard in shards for item in shard() if isinstance(item, Block)):
        yield block.slice(0, size)
        if (size := size - block.size) <= 0:
            return
