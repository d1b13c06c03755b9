"""A loader that repeats its order, parts inputs from labels, spoils its source or exhausts memory.

**Why it matters.** With the same batches in every epoch, the same samples always share their
gradients and batch statistics. The other faults are worse: training runs on wrong labels, on values
that drift from epoch to epoch, or until the machine runs out of memory.

**What it finds.** Warnings, for training: the same order or the same batches in both passes, and
the step behind it (no shuffle, `reshuffle_each_iteration=False`, `cache` after `shuffle`, `shuffle`
after `batch`). Errors, for any split: inputs and labels shuffled apart; a transform that changes
the loader's own arrays in every pass; a second pass that is empty; and a shuffle buffer that would
hold more than this machine's memory, which is never filled. Over half of the memory is a warning.

**When to waive it.** The order is meant, as for a stateful recurrent model; zipped datasets are
meant to be unpaired; or training runs on a machine with more memory.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice.loaders import labels_changed, loaders_of, place_of, shuffling_fix
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.loader_facts import LoaderFacts, Pass, among
from datacheck.wording import brief, listed, part_of, size_of

RANK = 56

#: Fewer distinct samples, or changes of label, may keep their order by chance.
_FEWEST = 16
#: A drift in standard errors, and as a share of the level or its spread.
_SIGNIFICANT, _LARGE = 8.0, 0.2
_ADVISED_BYTES = 1e9


def judge(scan: Scan) -> Iterator[Finding]:
    loaders = loaders_of(scan)
    if not loaders:
        raise Skipped("the data is not a live loader")
    for name, facts in loaders.items():
        split = scan.splits[name]
        yield from _memory(split, facts)
        yield from _parted(split, facts)
        if len(facts.passes) == 2 and not len(facts.passes[1].inputs):
            yield _dry(split, facts)
        elif len(facts.passes) == 2:
            yield from _in_place(split, facts)
            if split is scan.training:
                yield from _stale(split, facts)
    if (own := loaders.get(scan.training.name)) is None:
        raise Skipped("the training data is not a live loader")
    if len(own.passes) < 2:
        raise Skipped("the loader was read only once; a function that builds it is read twice")


def _about(split: Split) -> partial[Finding]:
    return partial(Finding, split=split.name, count=split.size, total=split.size)


def _memory(split: Split, facts: LoaderFacts) -> Iterator[Finding]:
    buffer = facts.structure.largest_buffer
    if buffer and buffer.bytes > buffer.memory / 2:
        each = buffer.bytes / buffer.size
        advised = max(2, int(min(_ADVISED_BYTES, buffer.memory / 8) / each))
        yield _about(split)(
            severity="error" if buffer.is_too_large else "warning",
            message=f"{buffer.call} would hold {buffer.size:,} elements of {size_of(each)}, "
            f"{size_of(buffer.bytes)} in all; this machine has {size_of(buffer.memory)}",
            where=place_of(buffer.call),
            cause="A shuffle buffer is filled in memory before the first batch leaves it.",
            fix="# Shuffle on disk once (datacheck split does), or shuffle file names before they\n"
            "# are decoded. A small buffer is then enough.\n"
            f"dataset = dataset.shuffle({advised})",
        )


def _parted(split: Split, facts: LoaderFacts) -> Iterator[Finding]:
    if zipped := facts.structure.zipped:
        yield _about(split)(
            severity="warning" if zipped.are_alike else "error",
            message=f"{zipped.zip} pairs datasets that were shuffled apart, by "
            f"{listed(map(str, zipped.shuffles))}",
            where=place_of(*zipped.shuffles),
            cause="Each side is read in an order of its own, so inputs get other samples' labels.",
            fix="# Zip first, and shuffle the pairs.\n"
            "dataset = tf.data.Dataset.zip((inputs, labels)).shuffle(buffer_size)",
        )
    elif len(facts.passes) == 2 and len(samples := _relabelled(*facts.passes)):
        yield _about(split)(
            severity="error",
            count=len(samples),
            samples=samples,
            message=f"{part_of(len(samples), split.size, 'sample')} have another label in the "
            "second pass" + (f" of {facts.code}" if facts.code else ""),
            where=place_of(facts.code),
            cause="Inputs and labels are shuffled apart, or only one of them is shuffled.",
            fix="order = np.random.permutation(len(x))\nx, y = x[order], y[order]",
        )


def _relabelled(first: Pass, second: Pass) -> Array:
    """Samples whose labels went to other samples. Random targets are new, not exchanged."""
    if np.array_equal(np.sort(first.inputs ^ first.labels), np.sort(second.inputs ^ second.labels)):
        return np.empty(0, np.int64)
    hashes, at, copies = np.unique(first.inputs, return_index=True, return_counts=True)
    _, here, there = np.intersect1d(hashes[copies == 1], second.inputs, return_indices=True)
    samples = at[copies == 1][here]
    changed = np.sort(samples[first.labels[samples] != second.labels[there]])
    if len(changed) < _FEWEST or first.is_cut:
        return changed[:0]
    dropped = min(np.count_nonzero(~among(first.inputs, second.inputs)), first.sizes[0])
    return changed if labels_changed(first, second) <= dropped else changed[:0]


def _dry(split: Split, facts: LoaderFacts) -> Finding:
    return _about(split)(
        severity="error",
        message=f"the first pass gave {split.size:,} samples and the second none",
        where=place_of(facts.code),
        cause="The loader hands out one generator again and again, and it is used up.",
        fix="# Make a new generator for each pass: pass the function, not what it returned.",
    )


def _in_place(split: Split, facts: LoaderFacts) -> Iterator[Finding]:
    written, within = facts.overwritten, f" in {facts.code}" if facts.code else ""
    before, after = (each.levels for each in facts.passes)
    if written and written.place:
        message = f"{written} changes the loader's own data in every pass"
    elif written:
        message = f"every pass changes the loader's own array {written}{within}"
    elif not facts.passes[0].is_cut and not facts.structure.cut and _has_drifted(before, after):
        message = (
            f"the inputs' mean went from {brief(before.mean())} in the first pass "
            f"to {brief(after.mean())} in the second{within}"
        )
    else:
        return
    yield _about(split)(
        severity="error" if written else "warning",
        message=message,
        where=place_of(written, facts.code),
        cause="A slice is a view, so a transform such as `x /= 255` writes to the source and adds "
        "up over the epochs. The audit's passes ran it too, so load the data again.",
        fix="# Copy before the transform, or write it as `x = x / 255`.\n"
        + (
            "x = x.clone()"
            if facts.library == "torch" and not place_of(written)
            else "x = x.copy()"
        ),
    )


def _has_drifted(before: Array, after: Array) -> bool:
    """Random augmentation changes each sample, but leaves the passes' statistics alike."""
    if min(len(before), len(after)) < _FEWEST or not np.isfinite(before.sum() + after.sum()):
        return False
    for a, b in ((before, after), (np.abs(before), np.abs(after))):
        error = np.sqrt(a.var() / len(a) + b.var() / len(b))
        if abs(a.mean() - b.mean()) > max(_SIGNIFICANT * error, _LARGE * np.abs(a).mean()):
            return True
    return False


def _stale(split: Split, facts: LoaderFacts) -> Iterator[Finding]:
    first, second = facts.passes
    stale, buffer = facts.structure.stale, facts.structure.largest_buffer
    if facts.batch_size is None or len(first.sizes) < 2 or (buffer and buffer.is_too_large):
        return
    # An endless loader that is started again may well begin alike.
    is_telling = not first.is_cut or stale is not None
    same_order = is_telling and _has_same_order(first, second)
    reason = stale.reason if stale else None
    if reason not in ("cached", "batched") and not same_order:
        if not is_telling or facts.batch_size == 1 or not _has_same_batches(first, second):
            return
        reason = None
    if reason == "batched" and facts.batch_size == 1:
        return
    # Keras itself shuffles the batches of a PyDataset.
    is_order = reason == "cached" or (same_order and facts.library != "keras")
    if not stale or reason in (None, "unshuffled"):
        why = "samples are not shuffled anew" + (f" by {facts.orderer}" if facts.orderer else "")
    else:
        why = {
            "cached": f"{stale.other} comes after {stale.shuffle}",
            "batched": f"{stale.shuffle} comes after {stale.other}",
            "frozen": f"{stale.shuffle} has reshuffle_each_iteration=False, and no shuffle follows",
        }[stale.reason]
    causes = {
        "cached": "The cache keeps the first epoch's order and replays it.",
        "batched": "The shuffle moves whole batches, and never mixes their samples.",
    }
    fits = max(2, int(_ADVISED_BYTES / max(1.0, split.sample_bytes)))
    yield _about(split)(
        severity="warning",
        message=f"every epoch has the same {'order' if is_order else 'batches'}: {why}",
        where=place_of(stale.shuffle if stale else None, facts.orderer),
        cause=causes.get(
            reason or "", "There is no shuffle, or it starts from one seed each time."
        ),
        fix=shuffling_fix(facts, min(split.size, fits)),
    )


def _has_same_order(first: Pass, second: Pass) -> bool:
    """Under augmentation the labels still tell, unless they are sorted or cycle by design."""
    if np.array_equal(first.inputs, second.inputs):
        return _is_varied(first)
    if not np.array_equal(first.labels, second.labels):
        return False
    changes = np.count_nonzero(first.labels[1:] != first.labels[:-1])
    kept = among(first.inputs, second.inputs).sum()
    return bool(changes >= _FEWEST and (first.inputs == second.inputs).sum() >= 0.9 * kept)


def _has_same_batches(first: Pass, second: Pass) -> bool:
    def batches(of: Pass) -> Array:
        return np.sort(np.add.reduceat(of.inputs, np.cumsum(of.sizes) - of.sizes))

    return np.array_equal(batches(first), batches(second)) and _is_varied(first)


def _is_varied(of: Pass) -> bool:
    return bool(np.count_nonzero(np.diff(np.sort(of.inputs))) + 1 >= _FEWEST)
