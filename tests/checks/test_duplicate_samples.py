import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import mended, only


def test_copies_beyond_the_first_and_their_conflicts(rng):
    x, y = rng.normal(size=(100, 6)), rng.integers(2, size=100)
    x[[40, 70, 90]], y[[5, 40, 70, 8, 90]] = x[[5, 5, 8]], [0, 0, 0, 0, 1]

    finding = only(audit((x, y)), "duplicate-samples")

    assert (finding.severity, finding.samples.tolist()) == ("warning", [40, 70, 90])
    assert "1 of them with a conflicting label" in finding.message
    scope = mended(finding, x=x, y=y)
    assert len(scope["y"]) == 97
    assert audit((scope["x"], scope["y"])).findings == []


def test_the_fix_for_a_table(rng):
    df = pd.DataFrame(rng.normal(size=(50, 4))).iloc[[*range(50), 3]].assign(id=range(51))

    assert len(mended(only(audit(df), "duplicate-samples"), df=df)["df"]) == 50


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (lambda rng: np.tile(np.arange(500), 4), "each worker"),
        (lambda rng: np.r_[:500, rng.integers(50, size=300)], "oversampled"),
        (lambda rng: rng.integers(500, size=500), "with replacement"),
        (lambda rng: np.sort(np.r_[:500, 100:480:20]), "stuck source"),
    ],
)
def test_the_pattern_names_the_cause(rng, rows, cause):
    x, y, chosen = rng.normal(size=(500, 6)), np.arange(500) < 50, rows(rng)

    assert cause in only(audit((x[chosen], y[chosen])), "duplicate-samples").cause
