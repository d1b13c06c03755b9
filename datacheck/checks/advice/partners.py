"""The fix for a leak that no line of NumPy can find again."""

from datacheck.arrays import Array
from datacheck.checks.advice import code, twins
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import listed

_MOST_LISTED = 8


def dropping_fix(scan: Scan, check: str, split: Split, partners: dict[str, Array]) -> str:
    lines = [f"# Drop the originals from {listed(partners)}, so that {split.name} stays whole."]
    is_table, (inputs, everything) = code.is_table(scan), code.arrays(scan)
    if scan.dataset.is_cut:
        size = scan.training.size
        lines.append("# Cut the validation data yourself, and pass it as validation_data.")
        cuts = [f"{x}_train, {x}_val = {x}[:{size}], {x}[{size}:]" for x in everything]
        lines += [f"train, val = df[:{size}], df[{size}:]"] if is_table else cuts

    def data(name: str) -> str:
        if is_table:
            return f"{name}[inputs]"
        return f"{inputs[0]}_{name}" if len(inputs) == 1 else _as_dict(inputs, name)

    if is_long := sum(map(len, partners.values())) > _MOST_LISTED:
        lines += [twins.compared_columns(scan, split.name)] if is_table else []
        names = list(scan.splits)[: list(scan.splits).index(split.name) + 1]
        arguments = [f"{name}={data(name)}" for name in names] + [f'select="{check}"']
        if shapes := dict(scan.options.shapes):
            arguments.append(f"shapes={ {code.variable(x): each for x, each in shapes.items()} }")
        lines += ["report = datacheck.audit(", *(f"    {each}," for each in arguments), ")"]
        lines.append(f'[leak] = [f for f in report.findings if f.split == "{split.name}"]')
    for name, samples in partners.items():
        dropped = f'leak.partners["{name}"]' if is_long else samples.tolist()
        table = name if is_table else f"{everything[0]}_{name}"
        lines += [f"seen = {dropped}", f"keep = np.delete(np.arange(len({table})), seen)"]
        kept = f"{name} = {name}.iloc[keep]"
        lines.append(kept if is_table else code.keep_only(everything, f"_{name}"))
    return "\n".join(lines)


def _as_dict(inputs: list[str], split: str) -> str:
    return f"dict({', '.join(f'{name}={name}_{split}' for name in inputs)})"
