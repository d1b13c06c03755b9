"""How the largest split was read. A small split has too few arrays to tell by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from datacheck.sources.formats.grids.catalogue import Named, Variable, is_unnamed
from datacheck.sources.formats.grids.grouping import run_name
from datacheck.sources.formats.grids.sample_axis import is_picture, main_variable


@dataclass(frozen=True)
class Precedent:
    names: frozenset[str]  #: of the features
    shape: tuple[int, ...]  #: of one sample of the main feature
    is_whole: bool  #: that sample is a whole array, and not a row of one
    stored: tuple[int, ...]  #: the shape of that array

    @classmethod
    def of(cls, features: Named, axes: dict[str, int | None]) -> "Precedent":
        main = main_variable(features)
        axis = next(axes[name] for name in features if features[name] is main)
        shape = tuple(length for n, length in enumerate(main.shape) if n != axis)
        return cls(frozenset(features), shape, axis is None, main.shape)

    @classmethod
    def among(cls, found: Sequence["Precedent"]) -> "Precedent":
        """From each split's own, the largest first."""
        lead, names = found[0], {each.names for each in found}
        stems = {frozenset(map(run_name, each)) for each in names}
        if len(names) == 1 or len(stems) > 1 or lead.names & frozenset.union(*stems):
            return lead
        # Features are not ten in one split and three in another. Yet a split that lacks one of
        # `band1` to `band9` has only lost a feature.
        counts = sorted(map(len, names))
        if 2 * counts[0] > counts[-1] and frozenset.intersection(*names):
            return lead
        is_whole = len(lead.stored) == 1 or is_picture(lead.stored)
        return cls(stems.pop(), lead.stored[not is_whole :], is_whole, lead.stored)

    def runs_last(self, data: Named) -> bool:
        """Whether its samples are on the last axis, and so are these, however few."""
        main = main_variable(data)
        is_plain = main.dims[:1] == ("dim_0",) and all(map(is_unnamed, main.dims))
        return is_plain and self.stored[1:] != self.shape == self.stored[:-1] == main.shape[:-1]

    def takes_whole(self, main: Variable) -> bool | None:
        """Whether the array is one sample or a run of them, or None if it is like neither."""
        if not all(map(is_unnamed, main.dims)):
            return None
        if main.shape == self.shape or (self.is_whole and len(main.shape) == len(self.shape)):
            return True
        return False if len(main.shape) == len(self.shape) + 1 else None
