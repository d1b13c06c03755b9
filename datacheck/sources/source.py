"""What a reader hands to the scan: shards that can be read apart, in any thread, and again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from datacheck.arrays import Array
from datacheck.errors import DatacheckError
from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.file import File
from datacheck.sources.loader_facts import LoaderFacts

#: A reader cuts a large file into shards of about this size, so that every core has work.
SHARD_BYTES = 32 << 20


@dataclass(frozen=True)
class Damage:
    """Data that could not be read. It takes the place of the lost records in a shard's stream."""

    file: str | None
    problem: str  #: "the record's checksum is wrong": a clause that does not name the file
    at: str | None = None  #: "byte 4,096" or "line 17"
    records: int = 1  #: how many samples were lost, at least
    cause: str | None = None  #: when the reader knows better than "cut short or overwritten"
    fix: str | None = None
    unfit: int = 0  #: samples that were read and audited, but that training could not read


#: Yields the same stream on every call. Readers use `functools.partial` of a module's function,
#: so that a shard of a file can be pickled for another process.
Shard = Callable[[], Iterator[Block | Damage]]


@dataclass(frozen=True)
class Source:
    """Data of one format for one split."""

    format: str  #: as the report shows it: "TFRecord (gzip)"
    shards: list[Shard]  #: in reading order
    split: str | None = None  #: when the data names its own split, as `x_train` in an .npz does
    label: str | None = None  #: when the format knows which feature is the label
    station: tuple[float, float] | None = None  #: of radar frames, as (row, column)
    files: list[File] = field(default_factory=list)  #: set by discovery, not by the reader
    label_files: list[File] = field(default_factory=list)  #: whose rows lie beside those of `files`
    loader: LoaderFacts | None = None
    passed_over: dict[str, str] = field(default_factory=dict)  #: what was not audited, and why
    #: For files of named arrays: each `Stored`, with the options that lay it out, to copy it by.
    stored: Sequence[tuple[Any, Options]] = ()
    #: A pandas or xarray object, whose index, coordinates and attributes a schema may speak of.
    original: Any = field(default=None, compare=False, repr=False)
    #: What the reader had to guess, where the splits must not be guessed differently.
    guess: Any = None
    #: Reads the data again, given every split's guess of the same type, the largest split first.
    reconsider: "Callable[[list[Any]], Source] | None" = field(default=None, repr=False)
    is_remote: bool = False  #: `files` are temporary copies
    indices: dict[str, Array] = field(default_factory=dict)  #: `train_idx` and its like, by name
    is_part: bool = False  #: it has only those rows of its files that are in its split
    no_copy: str | None = None  #: why `split` and `clean` must refuse it, and what to do instead


def read_shard(shard: Shard) -> Iterator[Block | Damage]:
    """The shard's stream. A failure that its reader did not foresee ends it as damage."""
    file = None
    try:
        for item in shard():
            if isinstance(item, Damage) or item.size:
                yield item
            if isinstance(item, Block) and len(item.files) == 1:
                file = item.files[0]
    except (DatacheckError, MemoryError):
        raise
    except Exception as error:
        yield Damage(file, f"reading failed with {type(error).__name__}: {error}")
