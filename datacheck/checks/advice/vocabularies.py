"""Categories and classes that two splits spell, number or file differently."""

import re
from math import log
from pathlib import Path

import numpy as np

from datacheck.checks.advice.mismatches import Mismatch, held
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.values import EXTREMES
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.formats.images import class_depth
from datacheck.wording import brief, listed

#: The natural logarithm of the odds against chance that count as proof.
_SURPRISE = 14


def respelt(scan: Scan, split: Split, name: str, usual: Feature) -> Mismatch | None:
    known, own = usual.categories.counts, split.features[name].categories.counts
    if not known or not own or not (strange := sorted(own.keys() - known.keys())):
        return None
    # An input may rightly hold both "us" and "US", but a label's spellings are separate classes.
    is_label = name == scan.plan.label
    twins = sorted(known.keys() if is_label else known.keys() - own.keys(), key=known.__getitem__)
    spelt = {_plain(text): text for text in twins}
    pairs = {text: spelt[key] for text in strange if (key := _plain(text)) in spelt}
    share = split.size / (split.size + usual.size)

    def surprise(here: int, there: int) -> float:
        return -here * log(share) - there * log(1 - share)

    unused = sum(known[text] for text in set(pairs.values()) - own.keys())
    if surprise(sum(map(own.__getitem__, pairs)), unused) >= _SURPRISE:
        renames = {_text(text): _text(twin) for text, twin in pairs.items()}
        target = held(split, name)
        mended = (
            f"{target}.replace(spelling)"
            if split.features[name].tabular
            else f"np.array([spelling.get(each, each) for each in {target}])"
        )
        return Mismatch(
            name,
            "spell " + listed((f"{twin!r} as {text!r}" for text, twin in renames.items()), 3),
            "The splits were exported or cleaned differently, so an encoder takes these for new "
            "categories.",
            f"spelling = {renames!r}\n{target} = {mended}",
            texts=list(pairs),
        )
    is_renamed = is_label and not scan.dataset.is_cut and len(strange) == len(own) == len(known) > 1
    if is_renamed and surprise(split.size, usual.size) >= _SURPRISE:
        return Mismatch(
            name,
            f"have the classes {_quoted(strange)}, where training has {_quoted(sorted(known))}",
            "The splits name their classes differently, or share none.",
            "# Map each class to the name that training has for it.",
        )
    return None


def renumbered(split: Split, name: str, usual: Feature) -> Mismatch | None:
    """As many classes, as frequent in the same order, under other numbers."""
    own = split.features[name]
    if not (usual.values.whole and own.values.whole):
        return None
    known, found = usual.values.extremes(), own.values.extremes()
    if not 2 <= len(known) == len(found) < 2 * EXTREMES or known.keys() == found.keys():
        return None
    shares = [np.array(list(each.values())) / sum(each.values()) for each in (known, found)]
    lacking = sum(
        share for value, share in zip(known, shares[0], strict=True) if value not in found
    )
    steps = np.array(list(found)) - np.array(list(known))
    is_regular = len(known) == 2 or (np.ptp(steps) == 0 and abs(steps[0]) == 1)
    is_alike = np.abs(shares[0] - shares[1]).max() < 0.05 + 1.5 / np.sqrt(own.size)
    # Two classes apiece with none in common may be the two ends of sorted data.
    has_origin = min(known) in (-1, 0, 1) and min(found) in (-1, 0, 1)
    if not (is_regular and is_alike and has_origin and lacking * own.size >= _SURPRISE / 2):
        return None
    target, old, new = held(split, name), [*map(int, found)], [*map(int, known)]
    return Mismatch(
        name,
        f"number their classes {listed(map(brief, found), 3)}, "
        f"where training has {listed(map(brief, known), 3)}",
        "The splits' labels were encoded apart.",
        f"{target} = np.array({new})[np.searchsorted({old}, {target})]",
    )


def refiled(scan: Scan, split: Split) -> Mismatch | None:
    """Keras and torchvision number the class folders of each split afresh, empty ones too."""
    (usual_root, usual), (root, own) = _folders(scan, scan.training), _folders(scan, split)
    if not usual or not own or usual_root == root:
        return None
    lacking = {name for name in usual - own if not (root / name).is_dir()}
    extra = {name for name in own - usual if not (usual_root / name).is_dir()}
    if not extra and (not lacking or min(lacking) > max(own)):
        return None
    parts = [
        f"{lead} {listed(map(repr, sorted(names)), 3)}"
        for lead, names in (("lack", lacking), ("add", extra))
        if names
    ]
    return Mismatch(
        scan.plan.label,
        f"lie in class folders that, beside training's, {' and '.join(parts)}",
        "Loaders number each split's folders in sorted order, so one class gets two numbers.",
        "# Rename any folder that is misspelt. Then give both splits the same folders:\n"
        "from pathlib import Path\n"
        + "\n".join(
            f"for name in {sorted(names)!r}:\n    Path({str(folder)!r}, name).mkdir(exist_ok=True)"
            for folder, names in ((root, lacking), (usual_root, extra))
            if names
        ),
    )


def _folders(scan: Scan, split: Split) -> tuple[Path, set[str]]:
    """The folder that holds a split's class folders, and their names."""
    sources = scan.dataset.splits[split.name]
    files = [
        file for each in sources if each.format == "images" and each.label for file in each.files
    ]
    if (depth := class_depth(files)) is None:
        return Path(), set()
    inside = [file for file in files if len(file.folders) > depth]
    root = inside[0].path.parents[len(inside[0].folders) - depth]
    return root, {file.folders[depth] for file in inside}


def _text(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def _quoted(texts: list[bytes]) -> str:
    return listed((repr(_text(text)[:40]) for text in texts), 3)


def _plain(text: bytes) -> str:
    """Signs such as those of "A+", "-1" and "<=50K" carry meaning, and are kept."""
    word = _text(text).casefold().strip(" \t\r\n\"'\ufeff\xa0").rstrip(".,;")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])|(?<=\d)\.0+$", "", word)
