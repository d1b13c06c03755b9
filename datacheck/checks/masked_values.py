"""Masked cells, whose hidden values would reach the model.

**Why it matters.** `np.asarray`, `np.stack`, `np.save`, `tf.constant` and Keras's `fit` all drop a
mask in silence, and the model gets what lay under it: often 1e20 or -9999. A TFRecord writer turns
the cell into NaN. `np.nan_to_num` and `np.isfinite` look only at the unmasked cells.

**What it finds.** NumPy masks, nulls inside Arrow lists, and the cells of netCDF and HDF5 variables
that are fill values, missing values or outside the valid range. A masked array with nothing masked
passes.

**Limit.** Once a mask is lost, `non-finite` and `fill-values` still find a NaN or a placeholder
that it left. A plausible hidden value cannot be told from a real one.

**When to waive it.** Your loader fills the masked cells after reading.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.checks.advice import filling
from datacheck.checks.advice.pictures import Maps
from datacheck.checks.advice.places import features_of, place
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import brief, counted, part_of

RANK = 20


def judge(scan: Scan) -> Iterator[Finding]:
    maps = Maps("masked")
    for split, name, feature in features_of(scan):
        if not feature.masked.count:
            continue
        samples = feature.masked.samples
        origin = (
            "The file declares these cells as no data"
            if split.origins.file_count
            else "This is a masked array"
        )
        yield Finding(
            severity="error",
            split=split.name,
            feature=name,
            count=feature.masked.count,
            total=feature.cells,
            samples=samples,
            message=f"{part_of(feature.masked.count, feature.cells, 'cell')} are masked, "
            f"in {counted(len(samples), 'sample')}, hiding {_hidden(feature)}",
            where=place(split, samples[0], feature.masked.first_cell),
            cause=f"{origin}. NumPy, TensorFlow and Keras drop the mask in silence, "
            "and the model gets what lies under it.",
            fix=_fix(scan, split, name, feature),
            evidence=maps.of(split, name, samples[0], np.ma.getmaskarray),
        )


def _hidden(feature: Feature) -> str:
    hidden = feature.hidden
    numbers = " to ".join(dict.fromkeys([brief(hidden.low), brief(hidden.high)]))
    if hidden.count == feature.masked.count:
        return numbers
    return f"{numbers} and NaN or infinity" if hidden.count else "NaN or infinity"


def _fix(scan: Scan, split: Split, name: str, feature: Feature) -> str:
    if filling.is_simple_label(scan, name, feature):
        return filling.without(scan, split, name, "np.ma.getmaskarray({})")
    value = "0" if feature.hidden.zeros == feature.masked.count else None
    advice = "Fill right after reading, with a value that suits the quantity."
    if not feature.values.count:
        advice = "Every cell is masked: leave this data out, or else fill it."
    # np.ma.filled alone would drop the masks of a list of samples.
    return f"# {advice}\n{filling.filled(scan, split, name, 'np.ma.array({})', value)}"
