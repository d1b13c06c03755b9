"""The audit's options: one table for the command line, the config file and Python."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any

from datacheck.errors import UsageError, unknown

Parser = Callable[[Any], Any]


class PathText(str):
    """Text that is surely a path. In Python, a list of plain strings may be text samples."""


def is_address(path: str) -> bool:
    """Such as `s3://bucket/data` or `https://host/data.csv`."""
    return re.match(r"[A-Za-z][\w+.-]+://", path) is not None


def name(value: Any) -> str:
    if isinstance(value, bool) or not (isinstance(value, str) or hasattr(value, "__index__")):
        raise ValueError("a name")
    return str(value)


def names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return tuple(map(name, value if isinstance(value, Iterable) else [value]))


def whole(least: int) -> Parser:
    def parse(value: Any) -> int:
        if not str(value).isdecimal() or int(value) < least:
            raise ValueError(f"a whole number, {least} or more")
        return int(value)

    return parse


def number(wanted: str, accepts: Callable[[float], bool]) -> Parser:
    def parse(value: Any) -> float:
        try:
            parsed = float(value)
        except (TypeError, ValueError):
            raise ValueError(wanted) from None
        if isinstance(value, bool) or not isfinite(parsed) or not accepts(parsed):
            raise ValueError(wanted)
        return parsed

    return parse


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError(" or ".join(choices))
        return str(value)

    return parse


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def point(value: Any) -> tuple[float, float]:
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, Iterable) or len(parts := list(parts)) != 2:
        raise ValueError("ROW,COL")
    row, column = map(number("ROW,COL", isfinite), parts)
    return row, column


def size(value: Any) -> float:
    """Bytes, from a number or a text such as `1.5GB`."""
    if not (found := re.fullmatch(r"(?i)(\d+\.?\d*) ?(?:([kmgt])(i?))?b?", str(value))):
        raise ValueError("a size, such as 500MB or 2GB")
    power = " kmgt".index((found[2] or " ").lower())
    return float(float(found[1]) * (1024 if found[3] else 1000) ** power)


def pixels(value: Any) -> tuple[tuple[int, int], ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    several = several and all(isinstance(part, Iterable) for part in value)
    return tuple(
        (int(row), int(column)) for row, column in map(point, value if several else [value])
    )


def sample_shapes(value: Any) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """From a table, or from texts such as `patch=64x64x2`."""
    try:
        if isinstance(value, str):
            parts = (part.rpartition("=") for part in names(value))
            value = {feature: sides.split("x") for feature, _, sides in parts}
        return tuple(
            (name(feature), tuple(map(whole(1), sides if isinstance(sides, Iterable) else [sides])))
            for feature, sides in dict(value).items()
        )
    except (TypeError, ValueError):
        raise ValueError("NAME=64x64x3, or a table such as { image = [64, 64, 3] }") from None


fraction = number("a fraction from 0 up to 1", lambda value: 0 <= value < 1)
share = number("a share from 0 to 1", lambda value: 0 <= value <= 1)
positive = number("a number above 0", lambda value: value > 0)


def option(parse: Parser, metavar: str = "", help: str = "", default: Any = None) -> Any:
    return field(default=default, metadata={"parse": parse, "metavar": metavar, "help": help})


def parse_fields(table: type[Any], given: Mapping[str, Any], what: str) -> dict[str, Any]:
    """Check and convert values for a dataclass whose fields were declared with `option`."""
    known = {entry.name: entry.metadata["parse"] for entry in fields(table)}
    parsed = {}
    for key, value in given.items():
        if key not in known:
            raise unknown(what, key, known)
        if value is not None:
            try:
                parsed[key] = known[key](value)
            except ValueError as wanted:
                raise UsageError(f"{key} must be {wanted}, not {value!r}") from None
    return parsed


@dataclass(frozen=True, kw_only=True)
class Options:
    label: str | None = option(name, "NAME", "the feature to predict")
    group: str | None = option(name, "NAME", "the feature that names a patient, user or scene")
    time: str | None = option(name, "NAME", "the feature that holds each sample's time")
    features: tuple[str, ...] = option(names, "A,B", "audit only these inputs", ())
    drop: tuple[str, ...] = option(names, "A,B", "features that training does not use", ())
    nullable: tuple[str, ...] = option(names, "A,B", "table columns that may have gaps", ())
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = option(
        sample_shapes, "NAME=HxWxC", "the shape that training gives a flat feature", ()
    )

    validation_split: float = option(fraction, "F", "hold out the tail, as Keras does", 0.0)
    batch_size: int | None = option(whole(1), "N", "samples in a training batch")
    shuffle_buffer: int | None = option(whole(0), "N", "training's shuffle buffer; 0 for none")
    interleave: int = option(whole(1), "N", "files that training reads at a time", 1)
    steps: int | None = option(whole(1), "N", "batches in one pass over an endless loader")

    radar: str | None = option(one_of("eccc"), "eccc", "the frames are Environment Canada's")
    station: tuple[float, float] | None = option(point, "ROW,COL", "the radar's pixel")
    watch: tuple[tuple[int, int], ...] = option(
        pixels, "ROW,COL", "a pixel that decides a rain label; repeat for more", ()
    )
    km_per_pixel: float = option(positive, "KM", "the size of a radar pixel", 1.0)
    phantom_method: str = option(
        one_of("texture", "disc"), "texture|disc", "how false echo is told from rain", "texture"
    )
    disc_radius: float | None = option(positive, "PIXELS", "the disc rule's radius")
    disc_coverage: float | None = option(share, "F", "the most of the disc that false echo covers")
    disc_stray_limit: int | None = option(whole(0), "N", "stronger pixels that make echo real")

    sample_dim: str | None = option(name, "NAME", "the dimension that runs over samples, or 'file'")
    delimiter: str | None = option(name, "CHAR", "what separates a CSV file's fields")
    decimal: str | None = option(one_of(".", ","), "CHAR", "a CSV file's decimal mark")
    header: bool | None = option(switch, "", "whether a CSV file's first row names its columns")
    encoding: str | None = option(name, "NAME", "a CSV file's text encoding")

    #: A path or a pandera object, which the audit loads before any check sees it.
    schema: Any = option(lambda given: given, "FILE", "a pandera schema: YAML, or module.py:name")
    select: tuple[str, ...] = option(names, "A,B", "run only these checks", ())
    ignore: tuple[str, ...] = option(names, "A,B", "do not run these checks", ())
    strict: bool = option(switch, "", "fail on warnings too", False)
    workers: int | None = option(whole(1), "N", "threads to use; by default, one per core")
    memory_limit: float = option(size, "SIZE", "spill to disk beyond this; by default 1GB", 1e9)
    scheduler: str | None = option(name, "ADDRESS", "do the work on this Dask cluster")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Options:
        return cls(**parse_fields(cls, given, "option"))

    @property
    def threads(self) -> int:
        usable = getattr(os, "sched_getaffinity", None)
        return self.workers or (len(usable(0)) if usable else os.cpu_count() or 1)
