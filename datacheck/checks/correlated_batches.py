"""Training batches that are unlike the data as a whole.

**Why it matters.** Neighbours on disk share a class, a scene or an hour. A batch of 256 such
samples may say no more than 5 independent ones, so the gradient swings from batch to batch and
batch normalisation learns the wrong statistics. A small shuffle buffer only mixes neighbours.

**What it finds.** The design effect: batch size x variance of batch means / variance of samples,
on the label and on four summaries of the inputs. The batch size divided by it is the effective
batch size. The reading order is replayed from `--shuffle-buffer` and `--interleave`. It is an
error when `--batch-size` and `--shuffle-buffer` are both given, the effect is significant, and it
is at least 8 and at least the square root of the batch size. Without them, batches of 32 are read
in stored order and the same effect is a warning. A folder with one sample per file counts as
shuffled, unless the buffer is 0. A live loader's batches are judged as they arrive.

**When to waive it.** The order is meant, as for a stateful recurrent model or a curriculum.
"""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import loaders
from datacheck.findings import Finding, Trace
from datacheck.scan.order import Summaries, batch_means, buffered, interleaved
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import size_of

RANK = 90

_USUAL_BATCH = 32
_SIGNIFICANT = 5.0
_MENDED = 2.0
_LARGEST_BUFFER_BYTES = 4e9


def judge(scan: Scan) -> Iterator[Finding]:
    split, options = scan.training, scan.options
    batch_size, buffer = options.batch_size, options.shuffle_buffer
    loader = loaders.with_batches(scan.dataset.loader(split.name))
    if loader:
        batch_size, buffer = loader.batch_size, 0
    is_known = batch_size is not None and buffer is not None
    batch_size = batch_size or _USUAL_BATCH
    if batch_size < 4 or split.size < 2 * batch_size:
        raise Skipped("the batches are too few or too small to compare")
    if split.origins.is_one_per_file and buffer != 0:
        raise Skipped("files with one sample each count as shuffled")
    if (buffer or 0) >= split.size:
        return

    stored = None
    if options.interleave > 1:
        stored = interleaved(split.origins.file_starts(), split.size, options.interleave)
    order = buffered(_or_stored(stored, split), buffer) if buffer else stored
    summaries = Summaries(split.samples)
    effect = summaries.effect(order, batch_size)
    if loader and loaders.may_alter_batches(loader, batch_means(effect.summary, batch_size)):
        if scan.plan.label is None:
            raise Skipped("augmentation or padding may be what sets the batches apart")
        summaries = Summaries(split.samples, only_label=True)
        effect = summaries.effect(order, batch_size)

    large = max(min(8, batch_size / 2), batch_size**0.5)
    notable = max(_MENDED, large / 2) if is_known else large
    if effect.significance < _SIGNIFICANT or effect.size < notable:
        return
    needed = _smallest_buffer(summaries, _or_stored(stored, split), batch_size, buffer or 0)
    reading = f"through a shuffle buffer of {buffer:,}" if buffer else "in stored order"
    if loader:
        needed, reading = loaders.whole_buffer(loader, needed, split.size), loaders.reading(loader)
    fits = needed * split.sample_bytes <= _LARGEST_BUFFER_BYTES
    what = "label" if effect.is_label else "inputs"
    shuffled = np.random.default_rng(0).permutation(effect.summary)
    yield Finding(
        severity="error" if is_known and effect.size >= large else "warning",
        split=split.name,
        count=split.size,
        total=split.size,
        message=f"read {reading}, batches of {batch_size:,} have an effective batch size of "
        f"{batch_size / effect.size:.1f}; a shuffle buffer of {needed:,} "
        f"({size_of(needed * split.sample_bytes)}) mends it",
        cause=f"Samples that are stored together are alike in their {what}"
        + (", and the buffer only mixes neighbours." if buffer else ".")
        + ("" if is_known else " Give --batch-size and --shuffle-buffer to say how you read them."),
        fix=loaders.shuffling_fix(loader, needed)
        if loader and fits
        else _fix(split, needed, batch_size),
        evidence=Trace(
            f"batch means of the {what} along the stream",
            batch_means(effect.summary if order is None else effect.summary[order], batch_size),
            batch_means(shuffled, batch_size),
        ),
    )


def _or_stored(order: Array | None, split: Split) -> Array:
    return np.arange(split.size) if order is None else order


def _smallest_buffer(summaries: Summaries, order: Array, batch_size: int, too_small: int) -> int:
    """To two significant digits."""

    def mends(buffer: int) -> bool:
        effect = summaries.effect(buffered(order, buffer), batch_size)
        return effect.size <= _MENDED or effect.significance < 2

    rounded = (digits * 10**power for power in range(12) for digits in range(10, 100))
    buffers = [buffer for buffer in rounded if too_small < buffer < len(order)]
    return [*buffers, len(order)][bisect_left(buffers, True, key=mends)]


def _fix(split: Split, buffer: int, batch_size: int) -> str:
    if buffer * split.sample_bytes > _LARGEST_BUFFER_BYTES:
        return (
            "# That buffer is too large for memory, so shuffle on disk: write each sample to a\n"
            "# random one of many shards, shuffle each shard whole, and read them interleaved."
        )
    return (
        "# Shuffle before batching. Keras's fit shuffles arrays in full by itself.\n"
        f"dataset = dataset.shuffle({buffer}).batch({batch_size})"
    )
