"""A validation set whose members change from pass to pass.

**Why it matters.** `shuffle` draws a new order on every pass, so a `take` and a `skip` after it cut
a new split in every epoch. After a few epochs the model has trained on all the validation data.

**What it finds.** In a tf.data pipeline, a reshuffle before `take`, `skip` or `shard`, also the one
that `list_files` or `image_dataset_from_directory` adds; and subsets of one directory that share
files, as different seeds leave them. In torch, a sampler that draws with replacement, or only a
part. In any loader, a second pass that brings other samples. That is an error if they come from the
training data, or if the classes' counts change while other samples stay, and otherwise a warning. A
set that is only reordered passes, with or without `drop_remainder`.

**Limit.** A pass that `steps` cuts short is judged by the pipeline's structure alone.

**When to waive it.** You score on a new random subset each time, of data kept out of training.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice.loaders import labels_changed, loaders_of, place_of
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.loader_facts import Cut, LoaderFacts, Pass, among
from datacheck.wording import part_of

RANK = 55

_DRAWN_CAUSE = "The loader draws its samples at random, so scores cannot be compared."
_SPLIT_ONCE = (
    "# Split once, outside the loaders, and shuffle only within the training part.\n"
    "order = np.random.default_rng(0).permutation(len(x))\n"
    "val_rows, train_rows = np.split(order, [len(x) // 5])"
)


def judge(scan: Scan) -> Iterator[Finding]:
    loaders = loaders_of(scan)
    if not loaders:
        raise Skipped("the data is not a live loader")
    training, *later = scan.splits.values()
    own = loaders.get(training.name)
    held_out = [(split, loaders[split.name]) for split in later if split.name in loaders]
    findings = [
        finding
        for split, facts in held_out
        if (
            finding := (_recut(split, facts, True) if _is_recut(facts, own) else None)
            or _resampled(split, facts)
            or _shared_files(split, facts, own)
            or _changed(split, facts, own)
        )
    ]
    # A `take` alone may be a random part of the training data for each epoch.
    cut = own and own.structure.cut
    if own and cut and not findings and (cut.is_skip or not later):
        findings += filter(None, [_recut(training, own, cut.is_skip)])
    yield from findings
    if not held_out:
        raise Skipped("there is no validation loader")
    for split, facts in held_out:
        if len(facts.passes) < 2:
            raise Skipped(f"the {split.name} loader was read only once")
        is_opaque = facts.library != "tf.data" and facts.passes[0].is_cut
        if is_opaque and len(_new(facts)):
            raise Skipped(f"steps ended each pass over {split.name} early")


def _new(facts: LoaderFacts) -> Array:
    """The samples of the first pass, which is the audited one, that the second lacks."""
    if len(facts.passes) < 2:
        return np.empty(0, np.int64)
    return facts.passes[0].new_since(facts.passes[1])


def _is_recut(facts: LoaderFacts, training: LoaderFacts | None) -> bool:
    """A cache keeps a random pick stable, but not apart from another pick for training."""
    cut = facts.structure.cut
    return bool(cut and (not cut.is_cached or (training and training.structure.cut)))


def _resampled(split: Split, facts: LoaderFacts) -> Finding | None:
    if (sampler := facts.structure.sampler) is None:
        return None
    return Finding(
        severity="error",
        split=split.name,
        count=split.size,
        total=split.size,
        message=f"its {sampler} draws other samples in each pass",
        cause=_DRAWN_CAUSE,
        fix=f"{split.name} = DataLoader({split.name}.dataset, batch_size={facts.batch_size})",
    )


def _recut(split: Split, facts: LoaderFacts, is_sure: bool) -> Finding | None:
    if (cut := facts.structure.cut) is None:
        return None
    gone = _new(facts)
    seen = f"; {part_of(len(gone), split.size, 'sample')} were gone from the second"
    return Finding(
        severity="error" if is_sure else "warning",
        split=split.name,
        count=len(gone) or split.size,
        total=split.size,
        samples=gone,
        message=f"{cut.shuffle} comes before {cut.cut}, so each pass picks other samples"
        + (seen if len(gone) else ""),
        where=place_of(cut.shuffle),
        cause="The shuffle draws a new order on every pass, seeded or not. If the data is split "
        "here, validation samples are trained on in other epochs.",
        fix=_recut_fix(cut),
    )


def _recut_fix(cut: Cut) -> str:
    text = cut.shuffle.text
    if "_from_directory" in text:
        return _subsets_fix(text)
    # Without the line that built it, a shuffle of `list_files` looks like any other.
    note = "" if cut.shuffle.place else "# If it is list_files that shuffles, pass shuffle=False.\n"
    if text.startswith("list_files"):
        change = "tf.data.Dataset.list_files(pattern, shuffle=False)"
    else:
        buffer = text[len(".shuffle(") : -1] if text.startswith(".shuffle(") else "buffer_size"
        change = f"dataset.shuffle({buffer}, seed=0, reshuffle_each_iteration=False)"
    return (
        f"# Fix the order before {cut.cut.text}, then shuffle the training part alone.\n"
        f"{note}"
        f"dataset = {change}"
    )


def _subsets_fix(call: str) -> str:
    return (
        "# Let one call make both subsets.\n"
        f"train, val = keras.utils.{call.removesuffix('...)')}\n"
        '    directory, validation_split=0.2, subset="both", seed=0\n)'
    )


def _shared_files(split: Split, facts: LoaderFacts, training: LoaderFacts | None) -> Finding | None:
    own = facts.structure
    if not (training and own.directory and (shared := own.files & training.structure.files)):
        return None
    return Finding(
        severity="error",
        split=split.name,
        count=len(shared),
        total=len(own.files),
        message=f"{own.directory} chose {part_of(len(shared), len(own.files), 'file')} "
        f"that {training.structure.directory} chose for training",
        where=place_of(own.directory) or min(shared).decode(errors="replace"),
        cause="Each call shuffles the files by its own seed before it cuts its subset, so two "
        "calls agree only with the same seed, shuffle and validation_split.",
        fix=_subsets_fix(own.directory.text),
    )


def _changed(split: Split, facts: LoaderFacts, training: LoaderFacts | None) -> Finding | None:
    gone = _new(facts)
    if not len(gone) or facts.passes[0].is_cut or facts.overwritten:
        return None
    first, second = facts.passes
    if not len(second.inputs):
        return None  # `loader-order` reports a loader that runs dry.
    new = second.inputs[second.new_since(first)]
    trained = [each.inputs for each in training.passes] if training else []
    moved = int(among(new, np.concatenate(trained)).sum()) if trained else 0
    has_moved = moved > 0 and moved >= 0.1 * len(new)
    is_redrawn = len(gone) < len(first.inputs) and _classes_differ(first, second)
    if has_moved:
        cause = f"The split is drawn anew: {moved:,} of the newcomers were also trained on."
    elif is_redrawn:
        cause = _DRAWN_CAUSE
    else:
        cause = "The loader draws or augments its samples at random, which adds noise to scores."
    return Finding(
        severity="error" if has_moved or is_redrawn else "warning",
        split=split.name,
        count=len(gone),
        total=split.size,
        samples=gone,
        message=f"{part_of(len(gone), split.size, 'sample')} were gone from the second pass"
        + (f" of {facts.code}" if facts.code else ""),
        where=place_of(facts.code),
        cause=cause,
        fix=_SPLIT_ONCE
        if has_moved
        else f"# Give {split.name} each of its samples once, with no random sampler or transform.",
    )


def _classes_differ(first: Pass, second: Pass) -> bool:
    """Augmentation leaves the classes' counts alone, and a dropped batch changes them little."""
    is_classes = len(np.unique(np.append(first.labels, second.labels))) <= len(first.labels) / 5
    return is_classes and labels_changed(first, second) > first.most_dropped
