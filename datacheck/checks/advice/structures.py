"""Features that one split lacks, or holds in another kind or shape."""

import re
from collections.abc import Iterator

from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.mismatches import Mismatch, held
from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import listed

_KINDS = {"number": "numbers", "text": "text", "time": "times"}


def lacking(scan: Scan, split: Split) -> Iterator[Mismatch]:
    plan, training = scan.plan, scan.training
    if sides := table_and_array(scan, training, split):
        yield _unnamed(scan, split, *sides)
        return
    names = [
        name
        for name, feature in training.features.items()
        if name not in split.features and plan.is_input(name) and name not in plan.aliases
        if not feature.missing.count
    ]
    if names and (respelt := _respelt(training, split)).keys() >= set(names):
        yield _respelt_names(split, respelt)
        return
    # A test set often comes without its labels, and nothing may have said which those are.
    has_labels = any(map(plan.is_label, split.features))
    if len(names) > (0 if plan.label else 1):
        table = training.name
        drop = f"{table} = {table}.drop(columns={code.columns(names, '[...]', table)})"
        yield Mismatch(
            names[0] if len(names) == 1 else None,
            f"lack {listed(names)}, which every training sample has",
            "A column was renamed or dropped in one split, or the splits were encoded apart.",
            "# Give it to every split or, if training does not use it, name it with --drop."
            + (f"\n{drop}" if code.is_table(scan) else ""),
            "error" if has_labels else "warning",
        )


def _respelt(training: Split, split: Split) -> dict[str, str]:
    """For training's names that the split lacks, its own that differ only in case or marks."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold()

    own = {plain(name): name for name in split.features if name not in training.features}
    lacked = (name for name in training.features if name not in split.features)
    return {name: own[plain(name)] for name in lacked if plain(name) in own}


def _respelt_names(split: Split, respelt: dict[str, str]) -> Mismatch:
    renames = {own: name for name, own in respelt.items()}
    return Mismatch(
        None,
        f"have {listed(map(repr, renames))}, where training has {listed(map(repr, respelt))}",
        "The names differ in case, spaces or marks, so they were not compared.",
        f"{split.name} = {split.name}.rename(columns={renames!r})"
        if all(split.features[name].tabular for name in renames)
        else "# Give the features the same names in every split.",
    )


def table_and_array(scan: Scan, *splits: Split) -> tuple[Split, Split] | None:
    """The two splits in this order, if one has columns that could not be named by position."""
    for table, bare in (splits, splits[::-1]):
        columns, arrays = _inputs(scan, table), _inputs(scan, bare)
        is_table = all(each.tabular and not each.shape for each in columns.values())
        axes = [len(each.shape) for name, each in arrays.items() if name not in columns]
        if is_table and len(arrays) == 1 < len(columns) and axes == [1]:
            return table, bare
    return None


def _inputs(scan: Scan, split: Split) -> dict[str, Feature]:
    return {name: each for name, each in split.features.items() if scan.plan.is_input(name)}


def _unnamed(scan: Scan, split: Split, table: Split, bare: Split) -> Mismatch:
    [name], owner = _inputs(scan, bare), dividing.holder(scan, table)
    columns = code.columns(list(_inputs(scan, table)), "{}.columns", dividing.table(scan, table))
    forms = ("an array", "a table") if split is bare else ("a table", "an array")
    width, count = bare.features[name].shape[0], len(_inputs(scan, table))
    if width != count:
        sizes = {
            bare: f"an array of {width or 'uneven'} columns",
            table: f"a table of {count} inputs",
        }
        return Mismatch(
            None,
            f"are {sizes[split]}, where training is {sizes[scan.training]}",
            "Columns without names are matched by position, so there must be as many. One split "
            "was encoded and the other was not, or the table holds its label or an identifier.",
            "# Audit both as the model gets them, or name the rest with --label and --drop.",
        )
    return Mismatch(
        None,
        "are {}, where training is {} with as many columns".format(*forms),
        "A model takes both, but a loader's columns cannot be named, so the splits' inputs were "
        "not compared.",
        "# Audit the table as an array too.\n"
        f"{dividing.array(name, owner)} = {owner}[{columns}].to_numpy()",
        "warning",
    )


def other_kind(split: Split, name: str, usual: Feature) -> Mismatch | None:
    own = split.features[name]
    if not usual.kinds or not own.kinds or usual.kinds & own.kinds:
        return None
    return Mismatch(
        name,
        f"hold {_KINDS[own.kind]}, where training holds {_KINDS[usual.kind]}",
        "Only one split was encoded, or a stray value made a whole column read as text.",
        "# Parse and encode every split with the same code.",
        "warning" if "time" in (own.kind, usual.kind) else "error",
    )


def other_shape(scan: Scan, split: Split, name: str, usual: Feature) -> Mismatch | None:
    own = split.features[name]
    known, found = list(usual.shape), list(own.shape)
    if len(known) != len(found):
        known, found = ([axis for axis in each if axis != 1] for each in (known, found))
    if not usual.kinds or not own.kinds or known == found or [None] in (known, found):
        return None
    if len(known) == len(found):
        axes = [
            at for at, (a, b) in enumerate(zip(known, found, strict=True)) if a and b and a != b
        ]
        # A lone sample is a whole series or scene, whose length is its own.
        if not axes or min(split.size, scan.training.size) == 1:
            return None
    elif scan.plan.model and scan.plan.is_label(name):
        return None  # invalid-labels knows what the loss expects.
    target = held(split, name)
    if None not in usual.shape and usual.shape == own.shape[1:] + own.shape[:1]:
        fix = f"{target} = np.moveaxis({target}, 1, -1)"
    elif None not in usual.shape and usual.shape == own.shape[-1:] + own.shape[:-1]:
        fix = f"{target} = np.moveaxis({target}, -1, 1)"
    elif _is_flattened(known, found) and usual.cells * own.size == own.cells * usual.size:
        fix = f"{target} = {target}.reshape{(-1, *usual.shape)}"
    else:
        fix = "# Crop, pad and encode every split with the same code and the same settings."
    is_free = len(known) == len(found) and "=" not in fix and _may_be_any_size(scan, usual, own)
    return Mismatch(
        name,
        f"have the shape {own.shape}, where training has {usual.shape}",
        "The splits were resized, padded or encoded by different code.",
        fix,
        "warning" if is_free else "error",
    )


def _is_flattened(*shapes: list[int | None]) -> bool:
    return any(len(each) == 1 for each in shapes) and not any(None in each for each in shapes)


def _may_be_any_size(scan: Scan, usual: Feature, own: Feature) -> bool:
    """Sequences padded to each split's longest, or whole scenes beside training's crops."""
    values = usual.values
    is_padded = values.zeros > 0.05 * values.count and usual.shape[1:] == own.shape[1:]
    if len(usual.shape) == 1:
        return is_padded and values.whole and values.high > 20
    if is_padded:
        return True
    if len(usual.values.lanes) != len(own.values.lanes):
        return False
    loader = scan.dataset.loader(scan.training.name)
    is_cropped = loader is not None and loader.is_augmented
    return is_cropped or own.cells / own.size >= 2 * usual.cells / usual.size
