"""Injectors: each commits one mistake, the way people commit it, on a copy of sound data.

They are seeded by `rng`, a number or a NumPy generator, and never change their arguments.
"""

from datacheck.radar.simulate import with_phantom_rain as phantom_rain
from datacheck.testing.faults import loaders
from datacheck.testing.faults.cells import (
    dead_column,
    gaps,
    lost_mask,
    masked,
    non_finite,
    partly_scaled,
    placeholders,
    rescaled,
)
from datacheck.testing.faults.copies import jittered, reencoded, respelt
from datacheck.testing.faults.files import corrupted, extra_field, truncated
from datacheck.testing.faults.layouts import (
    concatenated_channels,
    reshaped_channels,
    swapped_columns,
    swapped_sides,
)
from datacheck.testing.faults.leaks import (
    leaked_copies,
    leaked_label,
    overlapping_windows,
    random_split,
    scaled_before_split,
)
from datacheck.testing.faults.rows import (
    aliased_swap,
    duplicated,
    missing_frames,
    offset_labels,
    shuffled_labels,
    sorted_by,
)

__all__ = [
    "aliased_swap",
    "concatenated_channels",
    "corrupted",
    "dead_column",
    "duplicated",
    "extra_field",
    "gaps",
    "jittered",
    "leaked_copies",
    "leaked_label",
    "loaders",
    "lost_mask",
    "masked",
    "missing_frames",
    "non_finite",
    "offset_labels",
    "overlapping_windows",
    "partly_scaled",
    "phantom_rain",
    "placeholders",
    "random_split",
    "reencoded",
    "rescaled",
    "reshaped_channels",
    "respelt",
    "scaled_before_split",
    "shuffled_labels",
    "sorted_by",
    "swapped_columns",
    "swapped_sides",
    "truncated",
]
