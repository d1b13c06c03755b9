"""What must be settled before the scan, from the first samples of each split."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import unknown
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.scan.cells.samples import PROFILE, salt_of
from datacheck.sources.block import Column, Kind
from datacheck.sources.parts import WEIGHT
from datacheck.sources.source import Source
from datacheck.sources.splits import split_of

Head = Mapping[str, Column]

LABEL_NAMES = ("label", "labels", "target", "y")
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|uid|uuid|guid|file|filename|filepath|path|url|row|rowid)$)"
    r"|[a-z](Id|ID)$|^Unnamed: 0$|^$"
)
_MOST_IDENTIFIERS = 8
#: A vector this narrow is a table's row, and a last axis this short holds channels.
_MOST_COLUMNS, _MOST_CHANNELS = 256, 16


@dataclass(frozen=True)
class Trait:
    """How one feature looked in the first samples."""

    kind: Kind
    shape: tuple[int | None, ...]
    scales: Array  #: a row per lane: centre, gain, and the lane's weight in each profile number


@dataclass(frozen=True)
class Plan:
    options: Options
    traits: dict[str, Trait] = field(default_factory=dict)
    label: str | None = None
    station: tuple[float, float] | None = None
    identifiers: tuple[str, ...] = ()  #: inputs that may only name the row; the scan confirms them
    unshared: frozenset[str] = (
        frozenset()
    )  #: inputs that some split lacks, holds in another kind, or fills with its own name
    aliases: frozenset[str] = frozenset()  #: a sole input, which the splits name differently
    is_split: bool = True  #: there are several splits, so there may be a leak
    model: ModelFacts | None = None  #: when the audit guards a training run

    @classmethod
    def make(cls, heads: Mapping[str, Head], sources: list[Source], options: Options) -> Plan:
        columns = {name: head[name] for head in reversed([*heads.values()]) for name in head}
        columns = {name: columns[name] for head in heads.values() for name in head}
        for role in ("label", "group", "time"):
            _require(role, [getattr(options, role)], columns)
        _require("feature", options.features, columns)
        label = options.label or _label_among(columns, sources, options)
        roles = cls(options, label=label)

        inputs = [
            {(name, column.kind) for name, column in head.items() if roles.is_input(name)}
            for head in heads.values()
            if head
        ] or [set()]
        blank = {name for head in heads.values() for name in head if _is_blank(head[name])}
        shared = {name for name, _ in set.intersection(*inputs)}
        shared |= {name for name in blank if all(name in head for head in heads.values() if head)}
        shared -= {name for name in shared if _names_the_split(name, heads)}
        unshared = frozenset(name for name, _ in set.union(*inputs)) - shared
        is_renamed = all(len(names) == 1 for names in inputs)
        candidates = [name for name in columns if name in shared]
        identifiers = (
            name for name in candidates if _may_identify(name, columns[name], name == candidates[0])
        )
        return cls(
            options,
            {name: _trait(name, columns[name]) for name in columns if roles.is_audited(name)},
            label,
            options.station or next((each.station for each in sources if each.station), None),
            tuple(islice(identifiers, _MOST_IDENTIFIERS)) if len(candidates) > 1 else (),
            frozenset() if is_renamed else unshared,
            unshared if is_renamed else frozenset(),
            len(heads) > 1,
        )

    def is_label(self, name: str) -> bool:
        return self._role(name) == "label"

    def is_input(self, name: str) -> bool:
        return self._role(name) == "input"

    def is_audited(self, name: str) -> bool:
        return self._role(name) is not None

    def _role(self, name: str) -> str | None:
        """Remembered, since every check asks about every column of every block."""
        try:
            return self._roles[name]
        except KeyError:
            return self._roles.setdefault(name, _role_of(name, self.label, self.options))

    @cached_property
    def _roles(self) -> dict[str, str | None]:
        return {}

    def is_compared(self, name: str) -> bool:
        """Whether the feature goes into a sample's fingerprint."""
        return self.is_input(name) and name not in self.unshared

    def salt(self, name: str) -> np.uint64:
        return salt_of("" if name in self.aliases else name)

    def scales(self, name: str, column: Column) -> Array:
        """The planned scales if the column has the planned lanes, else one plain lane."""
        trait = self.traits.get(name)
        if trait is None or len(trait.scales) not in (1, *column.shape[-1:]):
            return _scales(name, np.empty((0, 1)), False)
        return trait.scales


def _role_of(name: str, label: str | None, options: Options) -> str | None:
    if label is not None and _is_within(name, label):
        return "label"
    if name in (options.group, options.time):
        return "other"
    if any(_is_within(name, dropped) for dropped in options.drop):
        return None
    if options.features and not any(_is_within(name, each) for each in options.features):
        return None
    return "other" if _is_within(name, WEIGHT) else "input"


def _is_within(name: str, parent: str) -> bool:
    """`y` covers `y.rain` and `y.wind`."""
    return name == parent or name.startswith(f"{parent}.")


def _require(role: str, names: Iterable[str | None], columns: Head) -> None:
    for name in filter(None, names):
        if columns and not any(_is_within(column, name) for column in columns):
            raise unknown(role, name, columns)


def _label_among(columns: Head, sources: list[Source], options: Options) -> str | None:
    declared = (source.label for source in sources if source.label)
    named = (name for word in LABEL_NAMES for name in columns if name.lower() == word)
    taken = (*options.drop, *options.features, options.group, options.time)
    return next((name for name in (*declared, *named) if name not in taken), None)


def _names_the_split(name: str, heads: Mapping[str, Head]) -> bool:
    """A column that says "train" or "test" would hide every copy."""

    def says(split: str, column: Column | None) -> bool:
        if column is None or not column.is_text or not len(column):
            return False
        word = column.sample(0).tobytes()
        is_name = split_of(word[:64].decode(errors="replace")) == (split, "")
        return is_name and column.values.tobytes() == word * len(column)

    return len(heads) > 1 and all(says(split, head.get(name)) for split, head in heads.items())


def _is_blank(column: Column) -> bool:
    return column.missing is not None and bool(column.missing.all())


def _may_identify(name: str, column: Column, is_first: bool) -> bool:
    if column.shape not in ((), (1,)) or column.kind == "time":
        return False
    if _IDENTIFIER_NAME.search(name):
        return True
    if column.is_text:
        words = [column.sample(index).tobytes() for index in range(min(len(column), 64))]
        return all(b" " not in word for word in words) and len(set(words)) > 0.9 * len(words)
    values = column.values.ravel()
    if len(values) < 2 or values.dtype == bool or not float(values[0]).is_integer():
        return False
    with np.errstate(invalid="ignore"):
        # A float too large to hold a fraction is whole whatever it measures.
        if (values % 1).any() or (values.dtype.kind == "f" and (values + 1 == values).any()):
            return False
    is_sorted = bool((values[1:] > values[:-1]).all())
    return is_sorted or (is_first and len(set(values.tolist())) > 0.9 * len(values))


def _trait(name: str, column: Column) -> Trait:
    if column.kind != "number":
        return Trait(column.kind, column.shape, np.zeros((1, 2 + PROFILE)))
    shape, lanes = column.shape, 1
    if shape and shape[-1] and shape[-1] <= (_MOST_COLUMNS if len(shape) == 1 else _MOST_CHANNELS):
        lanes = shape[-1]
    values = column.values if column.mask is None else np.ma.array(column.values, mask=column.mask)
    cells = values.reshape(-1, lanes)
    # An odd step, so that it does not fall on the same few pixels of every image.
    cells = np.ma.filled(cells[:: len(cells) // 8192 | 1].astype(np.float64), np.nan)
    is_scalar = None not in shape and prod(filter(None, shape)) == lanes
    return Trait(column.kind, shape, _scales(name, cells, is_scalar))


def _scales(name: str, cells: Array, is_scalar: bool) -> Array:
    is_usable = np.abs(cells) < 1e18
    count = np.maximum(1, is_usable.sum(axis=0))
    centre = cells.sum(axis=0, where=is_usable) / count
    spread = np.sqrt((np.where(is_usable, cells - centre, 0) ** 2).sum(axis=0) / count)
    gain = 1 / np.where(spread > 1e-9 * np.abs(centre), spread, np.maximum(1, np.abs(centre)))
    # Random signs make the profile of a row four random projections of its columns.
    signs = [_signs(f"{name}/{lane}" if is_scalar else name) for lane in range(len(centre))]
    scales = np.empty((len(centre), 2 + PROFILE))
    scales[:, 0], scales[:, 1], scales[:, 2:] = centre, gain, signs
    return scales


@cache
def _signs(name: str) -> list[int]:
    bits = int(salt_of(name))
    return [1 if bits >> slot & 1 else -1 for slot in range(PROFILE)]
