"""Samples that are equal but for the case, spaces and punctuation of their text."""

from collections.abc import Mapping

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.near.matches import Matches, Sides, read_again
from datacheck.scan.near.sketches import Recipe
from datacheck.scan.near.spelling import is_respelt, letters
from datacheck.scan.runner import Scan
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block

#: Fewer letters recur by chance, and a text of more hardly does.
_FEWEST_LETTERS, _SURE_LETTERS = 12, 32
#: A text that stands more often, in all its spellings, is a stock phrase or a category.
_MOST_SPELLINGS = 16
_PART = 1 << 22
_ODD = np.uint64(0x9E3779B97F4A7C15)


def text_matches(sides: Sides, sketches: Mapping[str, Array], recipe: Recipe) -> Matches:
    if not any(_has_spellings(sides.scan, name) for name in recipe.words):
        return Matches.none()
    span, joined = sides.span, _recurring(sides, sketches)
    _, starts, group = np.unique(joined.keys, return_index=True, return_inverse=True)
    earlier = np.bincount(group, joined.samples < span.start).astype(np.int64)
    later = np.flatnonzero((joined.samples >= span.start) & (earlier[group] <= _MOST_SPELLINGS))
    rows, ranks = np.nonzero(np.arange(_MOST_SPELLINGS) < earlier[group[later], None])
    pairs = joined.samples[np.stack([later[rows], starts[group[later[rows]]] + ranks])]
    if not len(rows):
        return Matches.none()

    read = read_again(sides.scan, pairs, lambda block: _contents(block, recipe))
    sizes = np.array([_shared_letters(*pair) for pair in zip(*read.tolist(), strict=True)])
    is_copy = sizes[:, 0] >= _FEWEST_LETTERS
    # Text from templates recurs within a split as often as across splits.
    by_chance = earlier[earlier > 1].sum() / span.start * len(span)
    is_sure = len(set(pairs[0, is_copy & (sizes[:, 1] >= _SURE_LETTERS)])) > 3 * by_chance
    return Matches(pairs[0, is_copy], pairs[1, is_copy], bool(is_sure))


def _has_spellings(scan: Scan, name: str) -> bool:
    """False for categories of which each is written in one way."""
    features = [split.features[name] for split in scan.splits.values() if name in split.features]
    counts = [each.categories.counts for each in features]
    texts = {text.decode(errors="replace") for each in counts for text in each or ()}
    return None in counts or len(set(map(letters, texts))) < len(texts)


def _recurring(sides: Sides, sketches: Mapping[str, Array]) -> Keyed:
    """The samples that share their letters and the levels of their numbers with another."""
    keys = sketches["keys"][: sides.span.stop].astype(np.uint64)
    is_used = np.append(np.ones(sides.span.start, bool), sides.is_asked) & (keys != 0)
    is_used[sides.repeated] = False
    for levels in sketches["points"][: len(keys)].T if "points" in sketches else ():
        np.add(keys, levels, out=keys, dtype=np.uint64, casting="unsafe")
        keys *= _ODD
    # A part at a time, to bound the memory.
    runs, parts = [], min(255, len(keys) // _PART + 1)
    for part in range(parts):
        samples = np.flatnonzero(is_used & (keys.view(np.uint8)[7::8] % parts == part))
        runs.append(Keyed(0, keys[samples], samples, is_used[samples]).recurring())
    return Keyed.concat((0, run) for run in runs)


def _contents(block: Block, recipe: Recipe) -> Array:
    """For each sample, a hash of the inputs that are not text, and then its texts."""
    texts = [name for name in recipe.words if recipe.plan.traits[name].kind == "text"]
    contents = np.full((block.size, 1 + len(texts)), "", object)
    rest = np.zeros(block.size, np.uint64)
    for name, column in recipe.columns(block, [*recipe.tensors, *recipe.numbers, *recipe.words]):
        if not column.is_text:
            rest += hashes_of(column, recipe.plan.salt(name))
            continue
        strings = (column.sample(index).tobytes() for index in range(block.size))
        contents[:, 1 + texts.index(name)] = [each.decode(errors="replace") for each in strings]
    contents[:, 0] = rest
    return contents


def _shared_letters(one: list[str], other: list[str]) -> tuple[int, int]:
    """In all the texts and in the longest, if the samples differ only in spelling."""
    pairs = list(zip(one[1:], other[1:], strict=True))
    if one == other or one[0] != other[0] or not all(is_respelt(*pair) for pair in pairs):
        return 0, 0
    sizes = [len(letters(text)) for text in one[1:]]
    return sum(sizes), max(sizes)
