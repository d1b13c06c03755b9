"""Pair each image with the one that is its label, as `images/1.jpg` is with `masks/1.png`."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from datacheck.sources.file import File
from datacheck.sources.splits import split_of

_INPUT = r"(jpeg|original|raw)?[-_ ]?(image|img|input|frame)s?(_dir|tr)?|leftimg8bit"
_MASK = (
    r"(mask|label|target|annotation|ann|gt|ground[-_ ]?truth|trimap|seg(mentation)?)s?"
    r"([-_ ]?(class|dir|fine|tr|mask|map)s?)?"
)
_INPUT_FOLDER = re.compile(_INPUT, re.I)
_MASK_FOLDER = re.compile(_MASK, re.I)
_ROLE_WORD = re.compile(rf"(?<![a-z])({_INPUT}|{_MASK})(?![a-z])|[-_ .]", re.I)
#: Among more, `frame` and `mask` are two of the classes.
_MOST_FOLDERS = 4

#: What an image's name shares with its mask's: all, all but a word such as `_mask`, or its numbers.
_KEYS: tuple[Callable[[str], object], ...] = (
    str,
    lambda stem: _ROLE_WORD.sub("", stem),
    lambda stem: tuple(map(int, re.findall(r"\d+", stem))) or stem,
)

#: Files by the folders above and below the one that says what they are.
Placed = dict[tuple[str, ...], list[File]]


@dataclass(frozen=True)
class Pairs:
    images: list[File]
    masks: dict[Path, File]  #: by their image
    passed_over: dict[str, str]


def holds_inputs(folder: str) -> bool:
    """Whether the name says only that, and so is no class."""
    return bool(_INPUT_FOLDER.fullmatch(folder)) or folder.lower() in ("photos", "data")


def pairs_among(files: list[File]) -> Pairs | None:
    """Only the folders' names tell: `cat/1.png` beside `dog/1.png` are two classes."""
    folders: dict[str, list[File]] = defaultdict(list)
    for file in files:
        folders[os.path.dirname(file.path)].append(file)  # noqa: PTH120 (they come in great numbers)
    parts = {Path(folder).absolute().parts: own for folder, own in folders.items()}
    for depth in range(max(map(len, parts), default=0)):
        if len({path[depth : depth + 1] for path in parts}) == 1:
            continue
        roles: dict[str, Placed] = defaultdict(dict)
        for path, own in parts.items():
            name = path[depth] if depth < len(path) else "."
            split, role = split_of(name)
            roles[role if split else name][*path[:depth], *path[depth + 1 :]] = own
        # `train/` beside `train_masks/` has no other name than its split's.
        inputs = [role for role in roles if _INPUT_FOLDER.fullmatch(role)] or [*roles.keys() & {""}]
        masks = [role for role in roles if _MASK_FOLDER.fullmatch(role)]
        if len(inputs) == 1 and masks and len(roles) - len(masks) <= _MOST_FOLDERS:
            return _pairs(files, roles[inputs[0]], [roles[role] for role in masks])
    return None


def _pairs(files: list[File], inputs: Placed, choices: list[Placed]) -> Pairs:
    images = [file for own in inputs.values() for file in own]
    masks: dict[Path, File] = {}
    for choice, key in ((choice, key) for choice in choices for key in _KEYS):
        if len(masks) < len(images):
            masks = max(masks, _matched(inputs, choice, key), key=len)
    reason = "it is the mask of no image"
    if 2 * len(masks) <= len(images):
        masks, reason = {}, "most images have no mask of their name"
    used = {file.path for file in (*images, *masks.values())}
    return Pairs(images, masks, {str(f.path): reason for f in files if f.path not in used})


def _matched(inputs: Placed, masks: Placed, key: Callable[[str], object]) -> dict[Path, File]:
    def keyed(placed: Placed) -> dict[object, File]:
        found = defaultdict(list)
        for place, files in placed.items():
            for file in files:
                found[place, key(file.path.stem)].append(file)
        return {name: own[0] for name, own in found.items() if len(own) == 1}

    named = keyed(masks)
    return {image.path: named[name] for name, image in keyed(inputs).items() if name in named}
