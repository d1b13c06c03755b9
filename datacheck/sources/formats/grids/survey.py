"""Look into a few of a split's files, to learn its layout and to cut it into shards."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.formats.grids import stream
from datacheck.sources.formats.grids.catalogue import Catalogue, Named, Stored
from datacheck.sources.formats.grids.layout import lay_out
from datacheck.sources.formats.grids.precedent import Precedent
from datacheck.sources.formats.grids.roles import INDICES, LABEL
from datacheck.sources.formats.grids.sample_axis import PER_FILE, are_single_samples, main_variable
from datacheck.sources.formats.grids.shards import SMALL_BYTES, Piece, require_plausible, shards_of
from datacheck.sources.source import Source
from datacheck.sources.splits import index_names

#: A file so named holds a run of samples, whatever its shape.
PART = re.compile(r"(?<![a-z])(part|shard|chunk|batch)(?![a-z])", re.I)

_SURVEYED = 4  # small files opened beforehand. The others are taken to be like them
_NAMES_SHOWN = 6


@dataclass
class _Survey:
    format: str = ""
    #: By split: the samples of each shard, or None if one shard reads them all.
    spans: dict[str | None, Sequence[range | None]] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    features: Named | None = None  #: if the file is just one table
    size: int = 0
    guess: Precedent | None = None
    indices: dict[str, Array] = field(default_factory=dict)
    has_only_indices: bool = False


def sources_of(files: list[Stored], options: Options, format: str) -> list[Source]:
    """`format` is shown if no file can be opened to tell better."""
    return open_to_precedent(partial(sources_like, files, options, format))


def open_to_precedent(read: Callable[[Precedent | None], list[Source]]) -> list[Source]:
    """Read the files by themselves, ready to read them again as the other splits are read."""
    sources = read(None)

    def reconsider(guesses: list[Precedent]) -> Source:
        precedent = Precedent.among(guesses)
        return sources[0] if precedent == sources[0].guess else read(precedent)[0]

    is_open = len(sources) == 1 and sources[0].guess is not None
    return [replace(sources[0], reconsider=reconsider)] if is_open else sources


def sources_like(
    files: list[Stored], options: Options, format: str, precedent: Precedent | None
) -> list[Source]:
    if precedent:
        files = [replace(file, open=partial(_with_precedent, file, precedent)) for file in files]
    picked = files[:: max(1, len(files) // _SURVEYED)][: 2 * _SURVEYED]
    surveys = {file.path: _survey(file, options) for file in picked}
    if _are_features(files, surveys, options):
        size = sum(file.size for file in files)
        largest = max(files, key=lambda file: file.size)
        joined = Stored(largest.path, size, partial(_joined, files))
        return sources_like([joined], options, format, precedent)
    parts = [survey.features for survey in surveys.values() if survey.features]
    in_parts = PART.search(Path(files[0].path).stem)
    is_whole = precedent.takes_whole(main_variable(parts[0])) if precedent and parts else None
    if is_whole is None:
        is_whole = not in_parts and are_single_samples(parts, len(files))
    if is_whole and not options.sample_dim:
        options = replace(options, sample_dim=PER_FILE)
        surveys = {file.path: _survey(file, options) for file in picked}
    names_splits = any(split for survey in surveys.values() for split in survey.spans)

    pieces: dict[str | None, list[Piece]] = {}
    for file in files:
        if file.path not in surveys and (names_splits or file.size > SMALL_BYTES):
            surveys[file.path] = _survey(file, options)
        spans = surveys.get(file.path, _Survey()).spans
        cuts = [(split, span) for split in spans for span in spans[split]] or [(None, None)]
        for n, (split, span) in enumerate(cuts):
            pieces.setdefault(split, []).append(Piece(file, split, span, bool(spans), n == 0))

    format = next((survey.format for survey in surveys.values() if survey.format), format)
    if options.sample_dim == PER_FILE and len(files) > 1:
        format += ", one sample per file"
    passed = {name: why for survey in surveys.values() for name, why in survey.passed_over.items()}
    return [
        Source(
            format,
            shards_of(own, options),
            split,
            passed_over=briefly(passed),
            stored=[(file, options) for file in dict.fromkeys(piece.file for piece in own)],
            guess=next((survey.guess for survey in surveys.values() if survey.guess), None),
            indices=surveys[files[0].path].indices if len(files) == 1 else {},
        )
        for split, own in pieces.items()
    ]


def briefly(passed_over: dict[str, str]) -> dict[str, str]:
    """One entry for each reason."""
    brief = {}
    for reason in dict.fromkeys(passed_over.values()):
        names = [name for name in passed_over if passed_over[name] == reason]
        if len(names) > _NAMES_SHOWN + 1:
            brief[f"{', '.join(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN} more"] = (
                reason
            )
        else:
            brief[", ".join(names)] = reason
    return brief


def _survey(file: Stored, options: Options) -> _Survey:
    try:
        with file.open() as catalogue:
            require_plausible(catalogue, file)
            layout = lay_out(catalogue, options)
            lists = (v for v in catalogue.variables if layout.passed_over.get(v.name) == INDICES)
            indices = {v.name: np.ravel(v.whole()).astype(np.int64) for v in lists}
    except UsageError:
        raise
    except Exception:  # its shard meets the same error, and reports it
        return _Survey()
    survey = _Survey(catalogue.format, passed_over=layout.passed_over)
    survey.indices = indices if list(layout.tables) == [None] else {}
    names = [variable.name for variable in catalogue.variables]
    survey.has_only_indices = bool(names) and index_names(names) == names
    for split, tables in layout.tables.items():
        survey.guess = tables[0].precedent
        table = stream.without_lost_features(tables[0])
        spans = stream.spans(table) if len(tables) == 1 and not catalogue.sequential else []
        survey.spans[split] = spans if len(spans) > 1 else [None]
        if len(tables) == 1 and list(layout.tables) == [None] and not catalogue.is_frame:
            survey.features, survey.size = table.features, table.size
    return survey


def _are_features(files: list[Stored], surveys: dict[str, _Survey], options: Options) -> bool:
    """Whether the files hold different variables of the same samples, as `u.nc` and `v.nc` do."""
    if len(files) < 2:
        return False
    if len(files) == 2 and sum(survey.has_only_indices for survey in surveys.values()) == 1:
        return True
    names: set[str] = set()
    for file in files:
        if file.path not in surveys:
            surveys[file.path] = _survey(file, options)
        features = surveys[file.path].features
        if not features or names & features.keys():
            return False
        names |= features.keys()
    # Labels of another length are still labels, and that is a fault to report.
    is_pair = len(files) == 2 and any(map(LABEL.fullmatch, names))
    return is_pair or len({survey.size for survey in surveys.values()}) == 1


@contextmanager
def _with_precedent(file: Stored, precedent: Precedent) -> Iterator[Catalogue]:
    with file.open() as catalogue:
        yield replace(catalogue, precedent=precedent)


@contextmanager
def _joined(files: list[Stored]) -> Iterator[Catalogue]:
    with ExitStack() as stack:
        parts = {file.path: stack.enter_context(file.open()) for file in files}
        found = [replace(v, file=path) for path in parts for v in parts[path].variables]
        variables = {v.name: v for v in found}
        yield replace(
            parts[files[0].path],
            variables=list(variables.values()),
            repeated=[v for v in found if v is not variables[v.name]],
            passed_over={k: why for part in parts.values() for k, why in part.passed_over.items()},
            damage=[damage for part in parts.values() for damage in part.damage],
        )
