"""What the checks on repeated samples say alike."""

from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.loaders import Hidden
from datacheck.checks.advice.places import place
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split

SWAP_CAUSE = "A broken shuffle doubled these rows: see broken-shuffle."


def require_inputs(scan: Scan) -> None:
    if not any(scan.plan.is_compared(name) for name in scan.plan.traits):
        has_inputs = any(scan.plan.is_input(name) for name in scan.plan.traits)
        reason = "the splits have no input in common" if has_inputs else "there are no inputs"
        raise Skipped(reason, required=has_inputs)


def require_unaugmented(scan: Scan) -> None:
    """For the end of a check on leakage: finding none among changing values is no pass."""
    for name in scan.splits:
        if (loader := scan.dataset.loader(name)) and loader.is_augmented:
            doubt = "" if len(loader.passes) > 1 else ", which one pass cannot rule out,"
            raise Hidden(f"{loader.hider} of {name}{doubt} would hide copies")


def pair(scan: Scan, sample: int, twin: int) -> str:
    return f"{place(*scan.locate(sample))} equals {place(*scan.locate(twin))}"


def shuffle_fix(scan: Scan) -> str:
    advice = "# The lost rows are gone from this copy. Start from the source, and shuffle by index:"
    return f"{advice}\n{dividing.shuffled(scan)}"


def compared_columns(scan: Scan, table: str) -> str:
    """A line that sets `inputs` to the columns in which twins agree."""
    ignored = [
        name
        for name in (*scan.training.features, *scan.options.drop)
        if not scan.plan.is_compared(name) or name in scan.identifiers
    ]
    if scan.options.features:
        chosen = [name for name in scan.training.features if name not in ignored]
        return f"inputs = [name for name in {table} if str(name) in {chosen!r}]"
    if not ignored:
        return f"inputs = list({table})"
    return f"inputs = [name for name in {table} if str(name) not in {ignored!r}]"


def row_keys(scan: Scan, split: str) -> str:
    """An expression for a list with a hashable key for each sample."""
    lists = []
    for name in code.compared(scan):
        sides = [each.features[name] for each in scan.splits.values() if name in each.features]
        key = "row.tobytes()" if sides[0].shape else "row"
        if sides[0].shape and sides[0].kind == "text":
            key = "tuple(row)"
        elif sides[0].shape and len({each.dtype for each in sides}) > 1:
            key = "row.astype(float).tobytes()"
        lists.append(f"[{key} for row in {dividing.array(name, split)}]")
    if len(lists) == 1:
        return lists[0]
    return "\n".join(["list(zip(", *(f"    {each}," for each in lists), "))"])


def deduplicate_fix(scan: Scan, split: Split) -> str:
    holder, table = dividing.holder(scan, split), dividing.table(scan, split)
    if code.is_table(scan):
        lines = [compared_columns(scan, table), f"keep = ~{table}.duplicated(inputs).to_numpy()"]
    else:
        lines = [
            f"keys = {row_keys(scan, holder)}",
            "keep = sorted({key: i for i, key in enumerate(keys)}.values())",
        ]
    return "\n".join([*lines, dividing.kept(scan, holder)])
