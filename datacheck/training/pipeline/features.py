"""The model's inputs, and what is learnt about each from the training split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from math import prod
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from datacheck.arrays import Array
from datacheck.errors import UsageError, unknown
from datacheck.report import FeatureFacts, Report
from datacheck.sources.block import Block
from datacheck.training.pipeline import cells
from datacheck.training.pipeline.moments import Moments
from datacheck.training.pipeline.settings import Settings

_MOST_CHANNELS = 16
_MOST_COUNTED = 200_000  #: distinct strings; beyond this, the rarer half is forgotten
_RESERVED = (b"", b"[UNK]")  #: by Keras's lookup layers, for what is unknown


class Numbers:
    """A scalar or a tensor. Its statistics have one entry per lane: a column or a channel."""

    kind: Literal["numbers"] = "numbers"
    dtype = "float32"

    def __init__(self, name: str, shape: cells.Shape, has_gaps: bool, settings: Settings) -> None:
        self.name, self.key, self.shape, self.has_gaps = name, _key(name), shape, has_gaps
        is_picture = len(shape) > 1 and min(shape[-2:]) > _MOST_CHANNELS
        self.lanes = shape[-1] if shape and (settings.model == "lstm" or not is_picture) else 1
        self.kept: Array | None = None  #: the lanes that selection left, if not all
        self._moments = Moments(self.lanes)
        self._normalise = settings.normalise

    def read(self, block: Block) -> Array:
        return cells.numbers(block, self.name, self.shape)

    def learn(self, block: Block) -> None:
        self._moments.add(self.read(block))

    @property
    def mean(self) -> Array:
        return self._moments.mean

    @property
    def centre(self) -> Array:
        low = np.where(self._moments.count > 0, self._moments.low, 0)
        return {"standard": self.mean, "range": low, "none": 0 * low}[self._normalise]

    @property
    def spread(self) -> Array:
        moments = self._moments
        span = np.where(moments.high > moments.low, moments.high - moments.low, 1)
        return {"standard": moments.deviation, "range": span, "none": span**0}[self._normalise]


class Words:
    """A category, or prose that is read as a bag of words."""

    kind: Literal["words"] = "words"
    dtype = "string"
    shape: cells.Shape = ()

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.key = name, _key(name)
        self._most = settings.vocabulary
        self._wholes: Counter[bytes] = Counter()
        self._words: Counter[bytes] = Counter()
        self._samples = 0

    def read(self, block: Block) -> Array:
        values, places = cells.distinct(cells.strings(block, self.name))
        return np.asarray(np.array(values, object)[places])

    def learn(self, block: Block) -> None:
        texts = cells.strings(block, self.name)
        self._samples += block.size
        _count(self._wholes, texts)
        # The same cut that TextVectorization makes.
        lower = pc.ascii_lower(texts.view(pa.large_string()))
        bare = pc.replace_substring_regex(lower, "[[:punct:]]", "")
        _count(self._words, pc.ascii_split_whitespace(bare).flatten().view(pa.large_binary()))

    @property
    def is_prose(self) -> bool:
        """Most values are several words, and are never seen again."""
        repeated = sum(count for count in self._wholes.values() if count > 1)
        return 2 * repeated < self._samples and self._words.total() >= 2 * self._samples

    @property
    def vocabulary(self) -> list[str]:
        """The commonest values. The others, and those unseen in training, share one slot."""
        counts = self._words if self.is_prose else self._wholes
        ranked = sorted(counts, key=lambda value: (-counts[value], value))
        return [value.decode() for value in ranked if _can_be_saved(value)][: self._most]


Feature = Numbers | Words
Range = tuple[float | None, float | None]


def features_of(
    report: Report, settings: Settings, nullable: Collection[str]
) -> tuple[list[Feature], dict[str, str]]:
    """The inputs that the audit found, and the reason for each one that is left out."""
    training = report.splits["train"].features
    inputs = [name for name, facts in training.items() if facts.role in ("input", "identifier")]
    for given, known in ((settings.shapes or (), training), (settings.inputs, inputs)):
        if strangers := [name for name in given if name not in known]:
            raise unknown("feature", strangers[0], known)
    gapped = {each.feature for each in report.findings if each.check == "missing-values"}
    gapped |= set(report.nullable)
    features: list[Feature] = []
    left_out = {}
    for name in dict.fromkeys(settings.inputs or inputs):
        facts = training[name]
        if facts.role == "identifier" and not settings.inputs:
            left_out[name] = "it only names the sample"
        elif facts.dtype.startswith(("datetime", "time")):
            left_out[name] = "it is a time"
        elif lacking := [key for key, each in report.splits.items() if name not in each.features]:
            left_out[name] = f"{lacking[0]} lacks it"
        elif facts.dtype == "text":
            features.append(Words(name, settings))
        else:
            shape = shape_of(name, report, settings)
            features.append(Numbers(name, shape, name in gapped or name in nullable, settings))
    if len({each.key for each in features}) < len(features):
        raise UsageError("two features differ only in a slash, which Keras's names cannot hold")
    return features, left_out


def declared_ranges(report: Report, settings: Settings) -> dict[str, Range]:
    """Not of a feature whose breach was let through, nor of one that `shapes` may pad or resize."""
    let_through = {each.feature for each in report.findings if each.check == "schema"}
    exempt = let_through | set(settings.shapes or ())
    return {name: bounds for name, bounds in report.ranges.items() if name not in exempt}


def shape_of(name: str, report: Report, settings: Settings) -> cells.Shape:
    """The one shape in which the model gets a feature."""
    found: list[FeatureFacts] = [
        split.features[name] for split in report.splits.values() if name in split.features
    ]
    if any((facts.dtype == "text") != (found[0].dtype == "text") for facts in found):
        raise UsageError(f"{name} holds numbers in one split and text in another")
    stored = found[0].shape
    sizes = tuple(size for size in stored if size is not None)
    is_fixed = sizes == stored and all(facts.shape == stored for facts in found)
    wanted = (settings.shapes or {}).get(name)
    if wanted is None and not is_fixed:
        example = [size or (3 if axis == 2 else 64) for axis, size in enumerate(stored)]
        raise UsageError(
            f"the samples of {name} differ in shape: choose one in [train], "
            f'as in shapes = {{ "{name}" = {example} }}'
        )
    if wanted and len(wanted) != len(stored) and not (is_fixed and prod(wanted) == prod(sizes)):
        raise UsageError(f"{name} is shaped {stored}, which cannot be made into {wanted}")
    return wanted or sizes


def _key(name: str) -> str:
    return name.replace("/", "_") or "_"


def _count(counts: Counter[bytes], texts: pa.Array) -> None:
    values, places = cells.distinct(texts)
    counts.update(dict(zip(values, np.bincount(places).tolist(), strict=True)))
    if len(counts) > _MOST_COUNTED:
        for value, _ in counts.most_common()[_MOST_COUNTED // 2 :]:
            del counts[value]


def _can_be_saved(value: bytes) -> bool:
    """Keras saves a vocabulary as lines of UTF-8."""
    text = value.decode(errors="ignore")
    return value not in _RESERVED and text.encode() == value and not set(text) & set("\r\n\0")
