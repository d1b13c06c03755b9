"""Choose the features of a catalogue, and say why the other variables are passed over."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from datacheck.options import Options
from datacheck.sources.formats.grids import sample_axis
from datacheck.sources.formats.grids.catalogue import Catalogue, Named, Variable, is_unnamed
from datacheck.sources.formats.grids.grouping import runs_in, runs_named, splits_in
from datacheck.sources.formats.grids.precedent import Precedent
from datacheck.sources.formats.grids.roles import INPUTS, LABEL, side_roles

_SMALLEST_GRID = 1 / 64  # of the main grid's cells: a coarser band is data, a histogram is not
_NEARLY = 0.9  # an array this close to the others' length was meant to match them


@dataclass(frozen=True)
class Table:
    """Variables that hold the same samples."""

    features: Named
    #: Each feature's sample axis. With None, all of the variable belongs to every sample.
    axes: dict[str, int | None]
    clock: Variable | None  #: holds the samples' times

    @property
    def lengths(self) -> dict[str, int]:
        axes = self.axes.items()
        return {name: self.features[name].shape[axis] for name, axis in axes if axis is not None}

    @property
    def size(self) -> int:
        return min(self.lengths.values(), default=1)

    @property
    def cells(self) -> int:
        return sum(variable.size for variable in self.features.values())

    @property
    def precedent(self) -> Precedent:
        return Precedent.of(self.features, self.axes)


@dataclass
class Layout:
    tables: dict[str | None, list[Table]] = field(default_factory=dict)  #: by split
    passed_over: dict[str, str] = field(default_factory=dict)  #: a reason for each variable


def lay_out(catalogue: Catalogue, options: Options) -> Layout:
    sides = side_roles(catalogue.variables)
    splits: dict[str | None, Named] = {None: {v.name: v for v in catalogue.variables}}
    if catalogue.has_splits:
        splits = splits_in(catalogue.variables, sides)

    def laid_out(precedent: Precedent | None) -> Layout:
        reasons = dict(sides)
        found = {
            split: _tables(
                split, members, replace(catalogue, precedent=precedent), options, sides, reasons
            )
            for split, members in splits.items()
        }
        used = {v for tables in found.values() for table in tables for v in table.features.values()}
        passed_over = catalogue.passed_over | {
            v.name: reasons.get(v, "side arrays") for v in catalogue.variables if v not in used
        }
        return Layout({split: tables for split, tables in found.items() if tables}, passed_over)

    layout = laid_out(catalogue.precedent)
    if len(layout.tables) < 2:
        return layout
    by_size = sorted(layout.tables.values(), key=lambda tables: -sum(each.cells for each in tables))
    return laid_out(Precedent.among([tables[0].precedent for tables in by_size]))


def _tables(
    split: str | None,
    members: Named,
    catalogue: Catalogue,
    options: Options,
    sides: Container[Variable],
    reasons: dict[Variable, str],
) -> list[Table]:
    """One split's runs of samples. `reasons` learns why a variable may be left out of them."""
    asked = {*options.features, options.label, options.group, options.time}
    precedent, runs = catalogue.precedent, [members]
    if not any("/" in name for name in asked.intersection(members) if name):
        runs = runs_named(members, sides, precedent.names) if precedent else []
        runs = runs or runs_in(members, sides)
    data = [{name: v for name, v in run.items() if v not in sides} for run in runs]
    parts = list(filter(None, data))
    is_whole = (
        precedent.takes_whole(sample_axis.main_variable(parts[0])) if precedent and parts else None
    )
    if is_whole is None:
        is_whole = sample_axis.are_single_samples(parts, len(runs))
    sample_dim = options.sample_dim or (sample_axis.PER_FILE if is_whole else None)
    tables = []
    for run, candidates in zip(runs, data, strict=True):
        wanted = {name: v for name, v in run.items() if name in asked}
        # What `features` names comes first, so that it can choose another grid.
        chosen = {name: v for name, v in run.items() if name in options.features}
        choices = ({n: v for n, v in c.items() if v.shape} for c in (chosen, candidates, run))
        if leads := next(filter(None, choices), None):
            beside = list(run.values())
            dim, main = sample_axis.find(leads, beside, catalogue, sample_dim)
            arrays = leads | candidates | wanted
            is_last = sample_axis.runs_last(arrays, options.label, bool(sample_dim))
            is_last |= precedent is not None and precedent.runs_last(arrays)
            if is_last and (not sample_dim or dim == main.dims[-1]):
                tables.append(_along_last(arrays, options.label))
                continue
            if dim is None and split and not sample_dim:
                dim = main.dims[0]
            axes = _axes(main, dim, candidates or leads, wanted)
            clock = sample_axis.clock_of(dim, main, beside)
            tables.append(Table({name: run[name] for name in axes}, axes, clock))
            if dim is None or not is_unnamed(dim):
                reason = f"not along {dim}" if dim else "not on the main grid"
                reasons |= dict.fromkeys(candidates.values(), reason)
    return tables


def _along_last(data: Named, label: str | None) -> Table:
    size = sample_axis.main_variable(data).shape[-1]
    axes: dict[str, int | None] = {}
    for name, variable in data.items():
        is_label = name == label or LABEL.fullmatch(name)
        if variable.shape == (size, 1):
            axes[name] = 0
        elif variable.shape[-1:] == (size,) or (variable.shape and is_label):
            axes[name] = len(variable.shape) - 1
    return Table({name: data[name] for name in axes}, axes, None)


def _axes(main: Variable, dim: str | None, data: Named, wanted: Named) -> dict[str, int | None]:
    """The features, each with its sample axis."""
    size = 1 if dim is None else main.shape[main.dims.index(dim)]
    variables = data | wanted
    axes: dict[str, int | None] = {}
    for name, variable in variables.items():
        axis = None if dim is None else _sample_axis(variable, dim)
        if axis is None:
            if name in wanted or (size == 1 and _on_grid(name, variable, main)):
                axes[name] = None
        elif variable.shape[axis] == size or name in wanted:
            axes[name] = axis

    # Labels or inputs of another length are kept, for that is a fault to report.
    for name, variable in data.items():
        axis = None if dim is None else _sample_axis(variable, dim)
        if name in axes or axis is None or not is_unnamed(variable.dims[axis]):
            continue
        length = variable.shape[axis]
        nearly = min(length, size) >= _NEARLY * max(length, size)
        lacking = any(
            role.fullmatch(name) and not any(map(role.fullmatch, axes)) for role in (LABEL, INPUTS)
        )
        # A mean image, or a grid's `y` beside its `x`, is as long as another of the axes.
        on_axis = length in main.shape and (not lacking or ("x" in data and data["x"] is not main))
        if (nearly or lacking) and not on_axis:
            axes[name] = axis
    return {name: axes[name] for name in variables if name in axes}


def _sample_axis(variable: Variable, dim: str) -> int | None:
    if dim in variable.dims:
        return variable.dims.index(dim)
    # Where only some arrays name their dimensions, the others go by position.
    if variable.dims and is_unnamed(variable.dims[0]) and not is_unnamed(dim):
        return 0
    return 0 if variable.dims and dim == "dim_0" else None


def _on_grid(name: str, variable: Variable, main: Variable) -> bool:
    if variable is main or LABEL.fullmatch(name):
        return True
    if all(map(is_unnamed, variable.dims + main.dims)):
        return variable.size > 1  # with no grid to go by, every array may be data
    shared = set(variable.dims) & set(main.dims)
    is_large = variable.size >= _SMALLEST_GRID * main.size
    return len(variable.dims) > 1 and (len(shared) > 1 or is_large)
