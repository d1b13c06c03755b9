"""What a text format supplies: a way to parse one piece of one file."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from datacheck.sources import arrow
from datacheck.sources.formats.csv.text import Piece, Text
from datacheck.sources.source import Damage

PIECE_BYTES = 4 << 20

#: A piece reports this many faults of a kind one by one, and the rest together.
LISTED_FAULTS = 20


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    lines: Sequence[int]  #: on which each row starts
    damage: list[Damage]


@dataclass(frozen=True, kw_only=True, eq=False)
class Parser(ABC):
    text: Text
    decimal: str = "."
    titles: dict[int, str] = field(default_factory=dict)  #: lines above the table
    spare: Sequence[str] = ()  #: trailing columns with no name, left out if they are empty
    index: str | None = None  #: a first column with no name, as pandas writes its index

    @property
    def quote(self) -> bytes:
        return b""

    @property
    def width(self) -> int:
        return 1

    @abstractmethod
    def parse(self, piece: Piece, as_text: Collection[str]) -> Rows:
        """Each column gets the type that all its values have, or is text."""

    def pieces(self) -> Iterator[Piece | Damage]:
        return self.text.pieces(max(PIECE_BYTES, arrow.room_for(self.width) // 4), self.quote)

    def lost(self, problems: dict[int, str], cause: str) -> list[Damage]:
        """From the problem on each line that could not be read."""
        listed = [(line, problem, 1) for line, problem in problems.items()]
        if rest := listed[LISTED_FAULTS:]:
            problem = f"{len(rest):,} more rows are broken, up to line {rest[-1][0]:,}"
            listed[LISTED_FAULTS:] = [(rest[0][0], problem, len(rest))]
        fix = "Mend or delete these lines, or export the table again."
        return [
            Damage(str(self.text.path), problem, f"line {line:,}", count, cause, fix)
            for line, problem, count in listed
        ]
