"""What the checks on repeated samples say alike."""

from datacheck.checks import Skipped
from datacheck.checks.advice import code
from datacheck.checks.advice.loaders import Hidden
from datacheck.checks.advice.places import place
from datacheck.scan.runner import Scan

SWAP_CAUSE = "A broken shuffle doubled these rows: see broken-shuffle."
SHUFFLE_FIX = (
    "# The lost rows are gone from this copy. Start from the source, and shuffle by index:\n"
    "keep = np.random.default_rng(0).permutation(len({first}))\n{apply}"
)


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
    if code.is_table(scan):
        return SHUFFLE_FIX.format(first="df", apply="df = df.iloc[keep]")
    _, everything = code.arrays(scan)
    return SHUFFLE_FIX.format(first=everything[0], apply=code.keep_only(everything))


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


def row_keys(inputs: list[str], suffix: str = "") -> str:
    """An expression for a list with a hashable key for each sample."""
    if len(inputs) == 1:
        return f"[row.tobytes() for row in {inputs[0]}{suffix}]"
    arrays = ", ".join(f"{name}{suffix}" for name in inputs)
    return f"[tuple(part.tobytes() for part in row) for row in zip({arrays})]"


def deduplicate_fix(scan: Scan) -> str:
    if code.is_table(scan):
        return f"{compared_columns(scan, 'df')}\ndf = df.drop_duplicates(subset=inputs)"
    inputs, everything = code.arrays(scan)
    return (
        f"keys = {row_keys(inputs)}\n"
        "keep = sorted({key: i for i, key in enumerate(keys)}.values())\n"
        f"{code.keep_only(everything)}"
    )
