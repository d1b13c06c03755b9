"""Find the dimension along which samples run."""

import re
from collections.abc import Sequence

from datacheck.errors import UsageError
from datacheck.sources.formats.grids.catalogue import Catalogue, Named, Variable, is_unnamed
from datacheck.sources.formats.grids.roles import INPUTS, LABEL, TIME
from datacheck.sources.formats.grids.times import holds_times

#: As the option `sample_dim`, it makes each file one sample.
PER_FILE = "file"

_SAMPLES = re.compile(
    r"(\w+_|n)?(sample|batch|example|obs|observation|instance|record|patch)(e?s)?(_?(id|dim))?"
    r"|index|idx|n|image|scene|item",
    re.I,
)
_MANY = 32
_SMALL_CELLS = 1 << 18
_MOST_CHANNELS = 4


def main_variable(named: Named) -> Variable:
    """The largest, unless arrays without named dimensions have one that is called the input."""

    def rank(name: str) -> tuple[bool, int]:
        variable = named[name]
        plain = len(variable.dims) > 1 and all(map(is_unnamed, variable.dims))
        return plain and INPUTS.fullmatch(name) is not None, variable.size

    return named[max(named, key=rank)]


def find(
    data: Named, beside: Sequence[Variable], catalogue: Catalogue, asked: str | None
) -> tuple[str | None, Variable]:
    """The sample dimension, or None if all is one sample, and the main variable along it."""
    main = main_variable(data)
    if asked is not None:
        dim = f"dim_{asked}" if asked.isdecimal() else asked
        if along := {name: variable for name, variable in data.items() if dim in variable.dims}:
            return dim, main_variable(along)
        if asked == PER_FILE:
            return None, main
        dims = ", ".join(dict.fromkeys(dim for variable in data.values() for dim in variable.dims))
        raise UsageError(
            f"sample_dim must be one of the data's dimensions ({dims}), "
            f"or '{PER_FILE}' for one sample per file, not {asked!r}"
        )

    # A fixed field may be larger than the ones on its grid that vary.
    grid = set(main.dims[-2:])
    on_grid = [main, *(v for v in data.values() if len(grid) == 2 and grid <= set(v.dims))]
    clocks = {v.dims[0] for v in beside if v.dims == (v.base_name,) and _is_time(v)}
    for is_axis in (_SAMPLES.fullmatch, clocks.__contains__, TIME.fullmatch):
        for variable in on_grid:
            if found := next(filter(is_axis, variable.dims), None):
                return found, variable
    first = "dim_0" if "dim_0" in main.dims else main.dims[0]
    if catalogue.is_frame:
        return None, main
    if catalogue.first_axis or len(main.dims) == 1 or has_labels(data):
        return first, main
    if is_unnamed(first):
        is_place = (v for v in beside if v.base_name.lower() in ("lat", "latitude"))
        on_map = any(v.shape in (main.shape, main.shape[:1]) for v in is_place)
        is_frame = len(main.dims) == 2 and (on_map or catalogue.time is not None)
        return None if is_frame else first, main
    return None, main


def has_labels(data: Named) -> bool:
    """Whether there is one label for each row of the main variable."""
    main = main_variable(data)
    labels = (v for name, v in data.items() if LABEL.fullmatch(name) and v is not main)
    is_first = any(v.shape in (main.shape[:1], (*main.shape[:1], 1)) for v in labels)
    return is_first or runs_last(data)


def runs_last(data: Named, label: str | None = None, is_asked: bool = False) -> bool:
    """Whether the labels show that the samples are on the last axis, as MATLAB and Julia save."""
    main = main_variable(data)
    named = (v for name, v in data.items() if (name == label if label else LABEL.fullmatch(name)))
    labels = [v for v in named if v is not main and v.shape]
    has_axis = "x" in data and len(data["x"].shape) == 1  # Then `y` is a grid's other one.
    if len(main.shape) < 2 or not labels or has_axis or not all(map(is_unnamed, main.dims)):
        return False
    if main.dims[0] != "dim_0" or (shape := labels[0].shape)[0] == main.shape[0]:
        return False
    size = main.shape[-1]
    if shape in ((size,), (size, 1)):
        # Labels that are cut short may be as many as a row is wide, by chance.
        is_unsure = size < main.shape[0] < 2 * size or size == main.shape[-2]
        return is_asked or not is_unsure
    if shape[0] == 1:  # A row of labels, of which some may be lost.
        return 2 * min(shape[-1], size) > max(shape[-1], size)
    # Targets as wide as their inputs, and nearly as many, are out of step instead.
    return shape[-1] == size and 2 * shape[0] <= main.shape[0] and shape[0] < size


def are_single_samples(parts: Sequence[Named], count: int) -> bool:
    """Whether each of many files or groups is one sample, rather than a run of them.

    `parts` are some of the `count` that there are. Nothing but shapes can tell, and either answer
    has every cell audited.
    """
    mains = [main_variable(part) for part in parts]
    if count < 2 or not mains or any(v.dtype.names or not v.dims for v in mains):
        return False
    if not all(is_unnamed(dim) for main in mains for dim in main.dims):
        return False
    if any(LABEL.fullmatch(name) and not v.shape for name, v in parts[0].items()):
        return True
    if all(map(has_labels, parts)):
        return False
    if len({main.shape[1:] for main in mains}) > 1:
        return True
    if count >= _MANY and all(len(v.shape) < 4 and v.size <= _SMALL_CELLS for v in mains):
        return True
    # Pictures that differ would differ in width too.
    return len({main.shape for main in mains}) == 1 and is_picture(mains[0].shape)


def is_picture(shape: tuple[int, ...]) -> bool:
    if len(shape) == 3 and shape[2] <= _MOST_CHANNELS:
        shape = shape[:2]
    elif len(shape) == 3 and shape[0] <= _MOST_CHANNELS:
        shape = shape[1:]
    elif len(shape) == 3:
        return len(set(shape)) == 1
    return len(shape) == 2 and min(shape) >= 8 and max(shape) <= 1.8 * min(shape)


def clock_of(dim: str | None, main: Variable, variables: Sequence[Variable]) -> Variable | None:
    """The variable that dates the samples, if they are frames in time."""
    if dim is None:
        clocks = [v for v in variables if v.size == 1]
    elif is_unnamed(dim):
        clocks = [v for v in variables if v.shape == main.shape[:1] and v.base_name == "time"]
    else:
        shape = (main.shape[main.dims.index(dim)],)
        clocks = [v for v in variables if v.dims == (dim,) and v.shape == shape]
        clocks = [v for v in clocks if v.base_name in (dim, "time") or TIME.fullmatch(dim)]

    def rank(variable: Variable) -> tuple[bool, ...]:
        name = variable.base_name
        return name == dim, variable.text("standard_name") == "time", name in ("time", "valid_time")

    return max(filter(holds_times, clocks), key=rank, default=None)


def _is_time(variable: Variable) -> bool:
    return (
        holds_times(variable)
        or variable.text("axis") == "T"
        or variable.text("standard_name") == "time"
    )
