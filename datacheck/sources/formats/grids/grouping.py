"""Sort a file's variables by what their names say: into splits, and into runs of samples."""

import re
from collections.abc import Container, Set

from datacheck.sources.formats.grids.catalogue import Named, Variable, is_unnamed
from datacheck.sources.formats.grids.roles import INPUTS, LABEL
from datacheck.sources.named_arrays import by_split
from datacheck.sources.splits import split_of

_MANY_ARRAYS = 16  # fewer numbered arrays, such as `band1` to `band12`, are features


def splits_in(variables: list[Variable], sides: Container[Variable]) -> dict[str | None, Named]:
    named = {variable.name: variable for variable in variables}
    data = {name: variable for name, variable in named.items() if variable not in sides}
    splits = by_split(data)
    if list(splits) in ([], [None]):
        return {None: named}
    dims = {dim for variable in data.values() for dim in variable.dims}
    if len(data) == 1 and "train" not in splits and not all(map(is_unnamed, dims)):
        return {None: named}  # a grid called `std_dev`
    if loose := splits.get(None):
        in_splits = [variable for name, variable in data.items() if name not in loose]
        lengths = {variable.shape[:1] for variable in in_splits}
        if len(lengths) == 1 and any(v.shape[:1] in lengths for v in loose.values()):
            return {None: named}  # `train_mask` beside `x`, or `train_speed` beside `delay`
        if max(v.size for v in loose.values()) <= max(v.size for v in in_splits):
            del splits[None]  # class names, a mean image
        elif all(len(variable.shape) < 2 for variable in in_splits):
            return {None: named}  # `train_index` and `test_index` beside `x`
    for name, variable in named.items():
        split, rest = split_of(name)
        if variable in sides and split in splits:
            splits[split].setdefault(rest, variable)
    return splits


def runs_in(members: Named, sides: Container[Variable]) -> list[Named]:
    """Like groups (`scan_1/x`, `scan_2/x`) and numbered arrays hold the same features in turn."""
    data = {name: variable for name, variable in members.items() if variable not in sides}
    largest = max(data, key=lambda name: data[name].size, default=None)
    if largest is None:
        return [members]
    if _differ_only_in_length(data):
        return [{"x": variable} for variable in data.values()]
    runs = _like_groups(members, data, largest) or _numbered_arrays(members, data, largest)
    # If an array outside them has the same rows, they are features too: one group per camera.
    inside = {variable for run in runs for variable in run.values()}
    lengths = {variable.shape[:1] for variable in data.values() if variable not in inside}
    rows = {variable.shape[:1] for variable in inside if variable.shape and variable not in sides}
    return [members] if not runs or (len(rows) == 1 and rows <= lengths) else runs


def runs_named(members: Named, sides: Container[Variable], names: Set[str]) -> list[Named]:
    """Runs that have these features, as another split's do, however few they are."""
    data = {name: variable for name, variable in members.items() if variable not in sides}
    depths = range(1, max((name.count("/") for name in data), default=0) + 1)
    ways = [[members], _by_number(members), *(_by_group(members, depth) for depth in depths)]
    if all(len(v.dims) > 1 and all(map(is_unnamed, v.dims)) for v in data.values()):
        ways.append([{"x": variable} for variable in data.values()])
    for runs in ways:
        if runs and all(names == {name for name in run if run[name] not in sides} for run in runs):
            return runs
    return []


def _differ_only_in_length(data: Named) -> bool:
    """As `cats` and `dogs` do. Inputs and targets that do so are out of step instead."""
    return (
        len({(v.shape[1:], v.dtype) for v in data.values()}) == 1
        and len({v.shape[:1] for v in data.values()}) > 1
        and all(len(v.dims) > 1 and all(map(is_unnamed, v.dims)) for v in data.values())
        and not any("/" in n or LABEL.fullmatch(n) or INPUTS.fullmatch(n) for n in data)
    )


def _like_groups(members: Named, data: Named, largest: str) -> list[Named]:
    parts = largest.split("/")
    for depth in range(1, len(parts)):
        tail = parts[depth:]
        paths = (name.split("/") for name in data)
        like = {"/".join(path[:depth]) for path in paths if path[depth:] == tail}
        if len(like) > 2 or (len(like) == 2 and len(set(map(_unnumbered, like))) == 1):
            inside = {n: v for n, v in members.items() if "/".join(n.split("/")[:depth]) in like}
            return _by_group(inside, depth)
    return []


def _by_group(members: Named, depth: int) -> list[Named]:
    groups: dict[str, Named] = {}
    for name, variable in members.items():
        if (path := name.split("/"))[depth:]:
            groups.setdefault("/".join(path[:depth]), {})["/".join(path[depth:])] = variable
    return [groups[group] for group in sorted(groups, key=_numbers)]


def _numbered_arrays(members: Named, data: Named, largest: str) -> list[Named]:
    pattern = _unnumbered(largest)
    shapes = [variable.shape for name, variable in data.items() if _unnumbered(name) == pattern]
    is_table = len(set(shapes)) == 1 and len(shapes[0]) == 1
    if len(shapes) < _MANY_ARRAYS or is_table or not all(map(is_unnamed, data[largest].dims)):
        return []
    return _by_number(members)


def _by_number(members: Named) -> list[Named]:
    runs: dict[tuple[int, ...], Named] = {}
    for name, variable in members.items():
        if numbers := _numbers(name):
            runs.setdefault(numbers, {})[run_name(name)] = variable
    return [runs[numbers] for numbers in sorted(runs)]


def run_name(name: str) -> str:
    """The feature that a numbered array belongs to. `np.savez` makes up the name `arr`."""
    return "x" if _unnumbered(name) in ("", "arr") else _unnumbered(name)


def _unnumbered(name: str) -> str:
    return re.sub(r"[\W_]*\d+", "", name).strip("/_-. ")


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", name)))
