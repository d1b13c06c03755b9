"""A rule, and a breach of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import Block

_LONGEST = 120


@dataclass(frozen=True)
class Breach:
    feature: str | None
    rule: str
    #: None are named when the rule is about the split as a whole.
    samples: Array = field(default_factory=lambda: np.empty(0, np.int64))
    cell: tuple[int, ...] = ()  #: within the first sample
    seen: str | None = None  #: what stands there
    is_warning: bool = False


@dataclass(frozen=True)
class Rule:
    name: str
    apply: Callable[[Block], Iterable[Breach]]
    needs: tuple[str, ...] | None  #: the features that it reads; None for all
    is_row_wise: bool  #: so any block will do, and it gives one breach at most
    allowance: float = 0  #: so many samples may break it


def described(check: Any) -> str:
    name = "a custom check" if check.name == "<lambda>" else check.name
    return shortened(check.error or check.title or check.description or name)


def shortened(text: object, most: int = _LONGEST) -> str:
    line = " ".join(str(text).splitlines())
    return line if len(line) <= most else f"{line[: most - 3]}..."
