import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from datacheck.reports.fixes import joined
from datacheck.reports.groups import Group


def test_what_the_splits_share_is_set_up_once(rng):
    splits = {
        name: pd.DataFrame({"x": rng.normal(size=60), "label": rng.choice(["a", "b", "?"], 60)})
        for name in ("train", "val", "test")
    }
    [group] = Group.all_of(audit(*splits.values(), select=["missing-values"]).findings)

    fix = group.fix(3)

    assert fix.count("import pandas") == fix.count("gaps = ") == 1
    exec(fix, after := {"np": np, **splits})
    assert audit(*(after[name] for name in splits), select=["missing-values"]).findings == []


@pytest.mark.parametrize(
    "fixes",
    [
        ["keep = f(a)\nx = x[keep]", "keep = f(b)\nx = x[keep]"],
        ["keep = f(x)\nx = x[keep]", "keep = f(x)\ny = y[keep]"],
        ["top = f(x)\nx[0] = top", "top = f(x)\nx[1] = top"],
        ["top = f(x)\nx.sort()", "top = f(x)\ny.sort()"],
        ["top = 1\ntop = 2", "top = 1\ny = top"],
        ["import os\nno Python at all", "import os"],
    ],
)
def test_a_line_that_may_do_something_new_is_repeated(fixes):
    assert "\n".join(joined(fixes)) == "\n".join(fixes)
