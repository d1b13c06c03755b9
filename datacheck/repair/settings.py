"""What can be asked for: one table each for the config file, the command line and Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from datacheck.errors import UsageError
from datacheck.options import fraction, name, number, one_of, option, parse_fields, switch, whole

if TYPE_CHECKING:
    from datacheck.config import Config

#: In place of a feature's name: every feature to which the value can apply.
EVERY = "*"
STATISTICS = ("mean", "median")

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _by_feature(value: Any) -> list[tuple[str, Any]]:
    """From a table, or from bare values and `feature=value` texts."""
    if isinstance(value, Mapping):
        return [(name(feature), each) for feature, each in value.items()]
    pairs = []
    for each in _several(value):
        feature, _, text = each.rpartition("=") if isinstance(each, str) else ("", "", each)
        pairs.append((feature or EVERY, text))
    return pairs


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def fills(value: Any) -> dict[str, float | str]:
    pairs = _by_feature(value)
    for feature, each in pairs:
        if feature == EVERY and each not in STATISTICS:
            number('a number, "mean" or "median", or one for each feature', isfinite)(each)
        elif not isinstance(each, str | bool):
            number('a number, a text, "mean" or "median" for each feature', isfinite)(each)
    return dict(pairs)


def placeholder_values(value: Any) -> dict[str, list[float]]:
    parse = number("numbers, or numbers for each feature", isfinite)
    values: dict[str, list[float]] = {}
    for feature, each in _by_feature(value):
        values.setdefault(feature, []).extend(map(parse, _several(each)))
    return values


def amount(value: Any) -> int | float:
    """A count, or a fraction."""
    try:
        return int(value) if str(value).isdecimal() else float(fraction(value))
    except ValueError:
        raise ValueError("a fraction below 1 or a number of samples") from None


def span(value: Any) -> int | timedelta:
    """A number of samples, or a duration."""
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if str(value).isdecimal():
        return int(value)
    if found := re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) ?({'|'.join(_SECONDS)})", str(value)):
        return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])
    raise ValueError('a number of samples, or a duration such as "90s", "30min", "6h" or "2d"')


def entries(value: Any) -> Path | tuple[str, ...]:
    """A list, or the file that holds one."""
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser()
    if not isinstance(value, Iterable):
        raise ValueError("a list, or the name of a file")
    return tuple(map(str, value))


def parsed(table: type[Any], given: Any, title: str) -> Any:
    """One of the config file's tables."""
    try:
        if not isinstance(given, Mapping):
            raise UsageError("it must be a table")
        return table(**parse_fields(table, given, "key"))
    except UsageError as error:
        raise UsageError(f"[{title}]: {error}") from None


@dataclass(frozen=True, kw_only=True)
class Mending:
    fill: dict[str, float | str] | None = option(
        fills, "[NAME=]VALUE", "fill bad cells with a value, or training's mean or median"
    )
    placeholders: dict[str, list[float]] | None = option(
        placeholder_values, "[NAME=]VALUE", "a value that stands for no data"
    )
    remove_phantom_rain: bool = option(switch, "", "set false radar echo to no echo", False)


@dataclass(frozen=True, kw_only=True)
class Preparation(Mending):
    function: str | None = option(name, "FILE:NAME", "turns a dict of arrays into another")


@dataclass(frozen=True, kw_only=True)
class Cleaning(Mending):
    drop_bad: bool = option(switch, "", "drop samples with bad cells that are not filled", False)
    drop_leaks: bool = option(switch, "", "drop training samples that leak into evaluation", False)
    drop_duplicates: bool = option(switch, "", "keep one of each split's equal samples", False)
    shuffle: bool = option(switch, "", "shuffle the training split fully", False)
    seed: int = option(whole(0), "N", "of the shuffle (0)", 0)


@dataclass(frozen=True, kw_only=True)
class Splitting:
    val: int | float | None = option(amount, "F|N", "the val split's share or count (0.1)")
    test: int | float | None = option(amount, "F|N", "the hold-out's share or count (0.1)")
    by: str | None = option(
        one_of("random", "stratified", "group", "time"),
        "random|stratified|group|time",
        "by default, what is safe for the declared roles",
    )
    gap: int | timedelta = option(span, "N|6h", "what to leave out between splits in time", 0)
    veto: Path | tuple[str, ...] = option(
        entries, "FILE", "lists the samples, groups or files that no split may use", ()
    )
    shuffle: bool = option(switch, "", "shuffle the training split fully (the default)", True)
    seed: int = option(whole(0), "N", "of the split and the shuffle (0)", 0)


def splitting_of(config: Config) -> Splitting:
    settings: Splitting = parsed(Splitting, config.stages.get("split", {}), "split")
    if isinstance(settings.veto, Path) and config.file is not None:
        return replace(settings, veto=config.file.parent / settings.veto)
    return settings
