"""Samples that are changed copies of a sample in an earlier split.

**Why it matters.** A copy with a little noise is as easy to remember as an exact one, so the score
measures memory. No hash of the bytes finds it.

**What it finds.** Images and other tensors that were given noise, re-encoded, resized, rescaled in
value, mirrored or turned by right angles; rows of numbers that were rounded or jittered; text that
differs only in case, spaces or punctuation. A tensor or row counts when it is far closer to an
earlier sample than its other neighbours are, by more than the density of the data there explains.
`count` is the samples of the later split, without the exact copies that split-duplicates reports.
It is an error when the copies are beyond doubt, and a warning when they may be look-alikes.

**Limit.** Crops, shifts, other rotations and reworded text are not found, nor rounding that wipes
out a column. A sample with over ten different copies in training is found only if most samples
have that many, and then up to about forty. In rows of two or three numbers only very close copies
stand out. The search is approximate beyond a few thousand samples, so it may miss faint copies,
and the larger the data, the closer or the more numerous copies must be to stand out from chance.
The mirror of a flat image that is not square, or has its channels first, needs `--shapes`.

**When to waive it.** Samples this close to the training data will also occur in use.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import twins
from datacheck.checks.advice.pairs import side_by_side
from datacheck.checks.advice.partners import dropping_fix
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.memory import releasing
from datacheck.scan.near.matches import FEWEST_POINTS, Matches, Sides
from datacheck.scan.near.rows import row_matches
from datacheck.scan.near.sketches import Recipe
from datacheck.scan.near.tensors import tensor_matches
from datacheck.scan.near.texts import text_matches
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import part_of

RANK = 74

_CAUSES = {
    "tensor": "The data was augmented before it was split, or it holds one source several times: "
    "re-encoded, resized, rescaled or mirrored. Frames of one scene do this too, if the splits "
    "were cut with no gap in time.",
    "row": "Rows were jittered or oversampled before the split, or the same records were stored "
    "twice with different rounding.",
    "text": "The same text stands in both, with other case, spaces or punctuation.",
}


def measure(block: Block, plan: Plan) -> dict[str, Array]:
    return Recipe.of(plan).sketch(block) if plan.is_split else {}


def judge(scan: Scan) -> Iterator[Finding]:
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    twins.require_inputs(scan)
    recipe, sketches = Recipe.of(scan.plan), _gathered(scan)
    if "keys" not in sketches:
        if "thumbnails" not in sketches and recipe.lanes < 2:
            raise Skipped("the inputs hold no tensor, no text and fewer than two numbers")
        if sum(split.size for split in list(scan.splits.values())[:-1]) < FEWEST_POINTS:
            raise Skipped("there are too few samples to tell near from far")
    recipe = replace(recipe, words=[*recipe.words, *_codes(scan)])
    for split in list(scan.splits.values())[1:]:
        span = split.span
        if span and span.start:
            found = dict(_matches(Sides.of(scan, span), sketches, recipe))
            if found := {kind: each for kind, each in found.items() if len(each.samples)}:
                yield _finding(scan, split, found)
    twins.require_unaugmented(scan)


def _codes(scan: Scan) -> list[str]:
    """Inputs that looked like identifiers and are none. Copies agree in them."""
    features = scan.training.features
    names = [name for name in scan.plan.identifiers if name not in scan.identifiers]
    return [name for name in names if features[name].kind == "text" or features[name].values.whole]


def _gathered(scan: Scan) -> dict[str, Array]:
    """The sketches of all splits. Each block's become views, so that none is held twice."""
    blocks = [each for split in scan.splits.values() for each in split.measured("near-duplicates")]
    total, whole = sum(split.size for split in scan.splits.values()), {}
    for kind, first in blocks[0].items():
        whole[kind], at = np.empty((total, *first.shape[1:]), first.dtype), 0
        for block in releasing(blocks.copy(), total):
            part = whole[kind][at : (at := at + len(block[kind]))]
            part[:], block[kind] = block[kind], part
    return whole


def _matches(
    sides: Sides, sketches: dict[str, Array], recipe: Recipe
) -> Iterator[tuple[str, Matches]]:
    if "keys" in sketches:
        yield "text", text_matches(sides, sketches, recipe)
    if "thumbnails" in sketches:
        found = tensor_matches(sides, sketches["thumbnails"])
        # One picture may rightly come with another question, or other readings.
        has_more = recipe.tensors and (recipe.words or set(recipe.numbers) - set(recipe.tensors))
        yield "tensor", replace(found, is_sure=found.is_sure and not has_more)
    if "points" in sketches and recipe.is_row:
        yield "row", row_matches(sides, sketches["points"], recipe)


def _finding(scan: Scan, split: Split, found: dict[str, Matches]) -> Finding:
    samples = np.unique(np.concatenate([each.samples for each in found.values()]))
    matched = np.concatenate([each.partners for each in found.values()])
    matched = np.union1d(matched, scan.repeats.twins_of(matched))
    start = split.span.start
    partners = scan.by_split(matched[matched < start])
    caption = f"Samples of {split.name}, each beside the one that it is close to"
    kind, first = max(found.items(), key=lambda each: len(np.unique(each[1].samples)))
    pair = (place(*scan.locate(int(each[0]))) for each in (first.samples, first.partners))
    return Finding(
        severity="error" if any(each.is_sure for each in found.values()) else "warning",
        split=split.name,
        count=len(samples),
        total=split.size,
        samples=samples - start,
        partners=partners,
        message=f"{part_of(len(samples), split.size, f'{split.name} sample')} "
        f"are near copies of a sample of {' or '.join(partners)}",
        where=" is close to ".join(pair),
        cause=_CAUSES[kind],
        fix=dropping_fix(scan, "near-duplicates"),
        evidence=side_by_side(scan, caption, first.samples, first.partners),
    )
