"""The fix for a leak that no line of NumPy can find again."""

from datacheck.checks.advice import code, dividing, twins
from datacheck.scan.runner import Scan
from datacheck.wording import listed


def dropping_fix(scan: Scan, check: str) -> str:
    """One for all splits. It audits again, as numbers are stale once other samples are dropped."""
    *earlier, last = scan.splits
    lines = [f"# Drop the originals from {listed(earlier)}, so that {last} stays whole."]
    if scan.dataset.is_cut:
        whole, size = dividing.holder(scan, scan.training), scan.training.size
        lines += [
            "# Cut the validation data yourself, and pass it as validation_data.",
            dividing.taken(scan, whole, "val", f"{size}:"),
            dividing.taken(scan, whole, "train", f":{size}"),
        ]
    if code.is_table(scan):
        lines.append(twins.compared_columns(scan, last))
    arguments = [f"{name}={_inputs(scan, name)}" for name in scan.splits] + [f'select="{check}"']
    if shapes := dict(scan.options.shapes):
        arguments.append(f"shapes={ {code.variable(x): each for x, each in shapes.items()} }")
    lines += ["leaks = datacheck.audit(", *(f"    {each}," for each in arguments), ").findings"]
    for name in earlier:
        lines += [
            f'seen = [i for leak in leaks for i in leak.partners.get("{name}", [])]',
            f"keep = np.delete(np.arange({dividing.size(scan, name)}), seen)",
            dividing.kept(scan, name),
        ]
    return "\n".join(lines)


def _inputs(scan: Scan, split: str) -> str:
    if code.is_table(scan):
        return f"{split}[inputs]"
    arrays = (f"{code.variable(n)}={dividing.array(n, split)}" for n in code.compared(scan))
    return f"dict({', '.join(arrays)})"
