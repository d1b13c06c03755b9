"""The first half of a training run: read, prepare, split and shuffle, onto disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from datacheck.arrays import Array
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair import blocks
from datacheck.repair.cells import Mender
from datacheck.repair.division import SIDES, Division, divide
from datacheck.repair.fitting import features_of, fitted, require_features
from datacheck.repair.preparing import prepare
from datacheck.repair.settings import Preparation, parsed, splitting_of
from datacheck.repair.sorting import Codec, Sorter
from datacheck.repair.survey import Survey, visit_blocks
from datacheck.scan.origins import Origins
from datacheck.scan.runner import Scan
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Shard, Source

#: An epoch mixes this many stored blocks at a time, each of 8 MB at most.
MIXED_BLOCKS = 8

_BLOCKS = Codec[Block](blocks.take, blocks.concat, blocks.dump, blocks.load)


@dataclass(frozen=True)
class Staged:
    """Data that is ready for `run_audit(staged.given, staged.options, waivers)`, and to train on.

    Records that could not be read stay in `given` as damage, so that audit fails.
    """

    given: dict[str | None, Source]
    options: Options  #: the config's, with the label settled
    shards: dict[str, list[Shard]]  #: for train, and val and test if there are such; a block each
    members: dict[str, Array]  #: for each staged sample, its number in the input
    is_shuffled: bool
    notes: list[str]  #: what was done, a clause each
    fills: dict[str, object]  #: the value that filled each feature, to do the same at inference
    _origins: list[tuple[range, Origins]] = field(repr=False)

    @property
    def sizes(self) -> dict[str, int]:
        return {split: len(members) for split, members in self.members.items()}

    def blocks(self, split: str, seed: int | tuple[int, ...] | None = None) -> Iterator[Block]:
        """Every sample once: as stored, or in a fresh order for a seed such as `(seed, epoch)`."""
        shards = self.shards[split]
        if seed is None:
            yield from (block for shard in shards for block in shard() if isinstance(block, Block))
            return
        random = np.random.default_rng(seed)
        order = random.permutation(len(shards))
        for start in range(0, len(order), MIXED_BLOCKS):
            chosen = [shards[each] for each in order[start : start + MIXED_BLOCKS]]
            mixed = blocks.concat([b for shard in chosen for b in shard() if isinstance(b, Block)])
            for part in np.array_split(random.permutation(mixed.size), len(chosen)):
                yield blocks.take(mixed, part)

    def locate(self, split: str, sample: int) -> tuple[str | None, int | None]:
        """The input file of a staged sample, and its record there unless it is the only one."""
        number = int(self.members[split][sample])
        span, origins = next(pair for pair in self._origins if number in pair[0])
        return origins.locate(number - span.start)


def stage(config: Config, folder: Path) -> Staged:
    """Apply the config's `[prepare]` and `[split]`, and write `<split>-*.block` in the folder."""
    preparation: Preparation = parsed(Preparation, config.stages.get("prepare", {}), "prepare")
    splitting = splitting_of(config)
    home = Path() if config.file is None else config.file.parent
    if not config.paths:
        raise UsageError("there is no data: name it in the [data] table")
    options = Options.parse(config.options)
    dataset = Dataset.open(config.paths, options)

    folder.mkdir(parents=True, exist_ok=True)
    for old in [file for split in SIDES for file in folder.glob(f"{split}-*.block")]:
        old.unlink()
    with TemporaryDirectory(prefix=".scratch-", dir=folder) as scratch:
        prepared = prepare(dataset, options, preparation, home, Path(scratch))
        survey = Survey.of(prepared.dataset, prepared.options)
        scan, fills = survey.scan, preparation.fill or {}
        damage = [each for split in scan.splits.values() for each in split.damage]
        mender = Mender(placeholders=preparation.placeholders or {})
        if damage or not survey.size:
            # The audit is sure to refuse this data, and names the cause better than a split could.
            division = Division({"train": np.arange(survey.size)})
        else:
            require_features([*fills, *mender.placeholders], [*features_of(scan), *prepared.seen])
            division = divide(survey, splitting)
            mender = fitted(mender, scan, fills, division.members["train"])
        shards = _write(survey, division, mender.mended, folder, Path(scratch))

    sources = [source for sources in prepared.dataset.splits.values() for source in sources]
    described = ", ".join(dict.fromkeys(source.format for source in sources))
    passed_over = dataset.passed_over | scan.dataset.passed_over
    source = Source(described, [], station=scan.plan.station, passed_over=passed_over)
    lost: dict[str, list[Shard]] = {"train": [partial(iter, damage)]} if damage else {}
    return Staged(
        {name: replace(source, shards=own + lost.get(name, [])) for name, own in shards.items()},
        replace(_as_staged(prepared.options, scan), label=scan.plan.label, validation_split=0.0),
        shards,
        division.members,
        splitting.shuffle,
        prepared.notes + mender.notes + division.notes + ["shuffled train"] * splitting.shuffle,
        {name: np.asarray(value).tolist() for name, value in mender.fills.items()},
        [(span, scan.splits[name].origins) for name, span in survey.spans.items()],
    )


def _as_staged(options: Options, scan: Scan) -> Options:
    """What was dropped is staged only for a schema to judge. Otherwise no option may name it."""
    if options.schema is not None:
        return options
    return replace(options, drop=(), nullable=tuple(filter(scan.plan.is_audited, options.nullable)))


def _write(
    survey: Survey, division: Division, mend: Callable[[Block], Block], folder: Path, scratch: Path
) -> dict[str, list[Shard]]:
    scan = survey.scan
    sample_bytes = max(split.sample_bytes for split in scan.splits.values())
    places = {name: division.places(name, survey.size) for name in division.members}
    sorters = {
        name: Sorter(_BLOCKS, scratch / name, len(members), len(members) * sample_bytes)
        for name, members in division.members.items()
    }
    own_files = all(split.origins.is_one_per_file for split in scan.splits.values())
    has_schema = scan.options.schema is not None

    def deal(_: str, span: range, block: Block) -> None:
        kept = {k: v for k, v in block.columns.items() if has_schema or scan.plan.is_audited(k)}
        block = mend(replace(block, columns=kept, files=block.files if own_files else ()))
        for name, sorter in sorters.items():
            sorter.add(block, places[name][span.start : span.stop])

    def store(name: str, bucket: int) -> list[Shard]:
        shards: list[Shard] = []
        for number, block in enumerate(sorters[name].drain(bucket)):
            path = folder / f"{name}-{bucket:02}-{number:04}.block"
            with path.open("wb") as stream:
                blocks.dump(block, stream)
            shards.append(partial(blocks.read, path.absolute()))
        return shards

    visit_blocks(scan, deal)
    with ThreadPoolExecutor(min(4, scan.options.threads)) as pool:
        return {
            name: [each for run in pool.map(partial(store, name), sorter.buckets) for each in run]
            for name, sorter in sorters.items()
        }
