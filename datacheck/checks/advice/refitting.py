"""The fix for a scaler that saw evaluation data."""

from datacheck.checks.advice import dividing
from datacheck.scan.runner import Scan

_MOST_NAMED = 20


def refitted(scan: Scan, names: list[str], is_range: bool) -> str:
    """Scaling again gives what a scaler that was fitted on training alone would have given."""
    lines = ["# Fit the scaler on the training data alone, and apply it to every split."]
    features, splits = scan.training.features, dividing.given_splits(scan)
    is_table = all(features[name].tabular for name in names)
    if is_table:
        roles = [name for name in features if not scan.plan.is_input(name)]
        test = f"in {names!r}" if len(names) <= _MOST_NAMED else f"not in {roles!r}"
        floats = f'{splits[0] or "df"}.select_dtypes("floating")'
        lines.append(f"columns = [name for name in {floats} if str(name) {test}]")
    head = f"[:{scan.training.size}]" if scan.dataset.is_cut else ""
    shift, scale = ("nanmin", "nanmax") if is_range else ("nanmean", "nanstd")
    for name in names[:1] if is_table else names:
        parts = [f"{s or 'df'}[columns]" if is_table else dividing.array(name, s) for s in splits]
        axes, lanes = len(features[name].shape), len(features[name].values.lanes)
        axis = 0 if axes < 2 else tuple(range(axes)) if lanes > 1 else None
        lines.append(f"shift = np.{shift}({parts[0]}{head}, axis={axis})")
        lines.append(f"scale = np.{scale}({parts[0]}{head} - shift, axis={axis})")
        lines += [f"{part} = ({part} - shift) / np.where(scale, scale, 1)" for part in parts]
    return "\n".join(lines)
