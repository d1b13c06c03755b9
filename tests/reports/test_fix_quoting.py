"""Whatever the columns are called, a fix is the same code, with their names in strings."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from datacheck.wording import printable
from tests.reports.odd import TEXTS

#: With no digit, as lagged columns are known by theirs.
ODD = re.sub("[0-9\ud800-\udfff]", "", " ".join(TEXTS))


def rows(size=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(size, 5)), columns=list("abcde"))
    return table.assign(word=rng.choice(["dry", "wet", "icy"], size), y=rng.integers(2, size=size))


def bad_cells():
    table = rows().assign(c=1.0)
    table.loc[3, "a"], table.loc[4, "e"], table.loc[:30:3, "b"] = np.nan, np.inf, -9999
    table.loc[5, "word"], table.loc[6, "y"] = None, None
    return [table], {}


def copies():
    table = rows()
    return [pd.concat([table[:400], table[:30]]), table[380:]], {}


def near_copies():
    table = rows()
    return [table[:400], pd.concat([table[400:], table[:40].round(2)])], {}


def mismatch():
    train, val = rows()[:300], rows()[300:]
    val = val.assign(a=100 * val.a, b=val.b + 1, word=val.word.str.upper())
    return [train, val.drop(columns="c")], {}


def roles():
    table = rows().assign(who=np.arange(600) % 50, when=np.arange(600.0) * 7 % 600)
    return [table[:400], table[400:]], {"group": "who", "time": "when"}


def given_away():
    table = rows().assign(e=lambda t: t.y)
    numbers = table[list("abcd")]
    table[list("abcd")] = (numbers - numbers.mean()) / numbers.std(ddof=0)
    return [table[:400], table[400:]], {}


def sorted_classes():
    table = rows().assign(y=np.arange(600) // 100)
    return [table], {"validation_split": 0.2, "batch_size": 32, "shuffle_buffer": 0}


def swapped():
    table, order, rng = rows(2000), np.arange(2000), np.random.default_rng(0)
    for i in range(2000):
        order[i] = order[rng.integers(i, 2000)]
    return [table.iloc[order]], {"validation_split": 0.2}


def windows():
    walk = np.random.default_rng(0).normal(size=620).cumsum()
    lags = np.lib.stride_tricks.sliding_window_view(walk, 20)
    table = pd.DataFrame(lags).add_prefix("lag_").assign(y=np.arange(601) % 2)
    return [table.sample(frac=1, random_state=0)], {"validation_split": 0.2}


def tensors():
    x = np.ma.masked_greater(np.random.default_rng(0).normal(size=(300, 12, 12)), 3.5)
    x[3, 3, 3], x[4, :2] = np.nan, -9999
    return [{"a": x[:200], "y": np.arange(200) % 2}, {"a": x[190:], "y": np.arange(110) % 2}], {}


CASES = {
    bad_cells: "missing-values non-finite fill-values constant-values",
    copies: "split-duplicates duplicate-samples",
    near_copies: "near-duplicates",
    mismatch: "split-mismatch drift",
    roles: "group-leakage time-leakage",
    given_away: "target-leakage preprocessing-leakage",
    sorted_classes: "class-balance correlated-batches",
    swapped: "broken-shuffle",
    windows: "window-overlap",
    tensors: "masked-values non-finite fill-values split-duplicates",
}


def fixes(case, name):
    splits, options = case()
    options = {k: name(v) if isinstance(v, str) else v for k, v in options.items()}
    named = [
        {name(k): v for k, v in each.items()} if case is tensors else each.rename(columns=name)
        for each in splits
    ]
    report = audit(*named, label=name("y"), select=CASES[case].split(), **options)
    assert {finding.check for finding in report.findings} == set(CASES[case].split())
    return [finding.fix for finding in report.findings]


def code_of(fix, tail):
    """As it is printed, less the comments and each string's tail, and with numbered variables."""
    tree, variables = ast.parse("\n".join(map(printable, fix.split("\n")))), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = node.value.removesuffix(tail)
        elif isinstance(node, ast.Name):
            node.id = variables.setdefault(node.id, f"v{len(variables)}")
    return ast.unparse(tree)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_odd_names_change_only_the_strings(case):
    def printed(tail):
        return [code_of(fix, tail) for fix in fixes(case, lambda name: name + tail)]

    assert printed(f" {ODD}") == printed(" as usual")
