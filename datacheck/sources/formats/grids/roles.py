"""Tell the data from what only describes it: coordinates, bounds and quality flags."""

import re
from collections.abc import Sequence

from datacheck.sources.formats.grids.catalogue import Variable
from datacheck.sources.formats.grids.times import holds_times
from datacheck.sources.splits import index_names

LABEL = re.compile(r"y|labels?|targets?", re.I)
INPUTS = re.compile(r"x|data|images?|inputs?|features?", re.I)
TIME = re.compile(r"t|x?times?\d*|date|datetime|\w+_time|time_counter|frames?", re.I)

_PLACE = re.compile(r"(nav_|x)?(lat|latitude|lon|long|longitude)s?(_[uv]|_rho|2d)?", re.I)
_PLACE_UNITS = re.compile(r"degrees?_?(north|east|N|E)")
_QUALITY = re.compile(r"qual|dqf|flag|status|(?<![a-z])q[acf](?![a-z])", re.I)

SCALAR, COORDINATE, BOUNDS, FLAGS = "scalars", "coordinates", "bounds", "quality flags"
INDICES = "each split's rows"


def side_roles(variables: Sequence[Variable]) -> dict[Variable, str]:
    """The variables that are not data, and what they are instead."""

    def named_in(*attributes: str) -> set[str]:
        lists = (variable.text(name) for variable in variables for name in attributes)
        return {name.rpartition("/")[2] for names in lists for name in names.split()}

    coordinates, bounds = named_in("coordinates"), named_in("bounds", "climatology")
    ancillary = named_in("ancillary_variables")
    grids = {v.shape[-2:] for v in variables if len(v.shape) > 1}
    lengths = {length for v in variables for length in v.shape[1:]}
    lists = (v for v in variables if v.dtype.kind in "biuf" and v.size in v.shape)
    indices = index_names(v.name for v in lists if v.dims != (v.base_name,))
    indices = indices if len(indices) < len(variables) else []

    def role(variable: Variable) -> str | None:
        name = variable.base_name
        if name != "y" and LABEL.fullmatch(name) and variable.dims != (name,):
            return None
        if variable.name in indices:
            return INDICES
        if not variable.shape:
            return None if name == "y" and not variable.attrs else SCALAR
        if name in bounds or name.endswith(("_bnds", "_bounds")):
            return BOUNDS
        # Undeclared, a latitude is a coordinate only if it spans a grid: in a table it is data.
        spans_grid = variable.shape[-2:] in grids or variable.shape[0] in lengths
        if (
            variable.is_coordinate
            or variable.dims == (name,)
            or name in coordinates
            or variable.text("standard_name") in ("latitude", "longitude", "time")
            or _PLACE_UNITS.fullmatch(variable.text("units"))
            or (_PLACE.fullmatch(name) and spans_grid)
            or (len(variable.shape) == 1 and name == "Times")
            or (len(variable.shape) == 1 and TIME.fullmatch(name) and holds_times(variable))
        ):
            return COORDINATE
        # Classes, such as land cover or a cloud mask, are declared as flags too, and are data.
        has_flags = any(key.startswith("flag_") for key in variable.attrs)
        if (
            name in ancillary
            or variable.text("standard_name").endswith(("status_flag", "quality_flag"))
            or (has_flags and _QUALITY.search(f"{name} {variable.text('long_name')}"))
        ):
            return FLAGS
        return None

    return {variable: found for variable in variables if (found := role(variable))}
