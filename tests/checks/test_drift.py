from itertools import cycle

import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.fields import photographs
from tests.findings import found, mended, only


def drift(*splits, **options):
    return found(audit(*splits, select="drift", **options), "drift")


@pytest.mark.parametrize(("shift", "stretch"), [(0.8, 1), (0, 2.5)])
def test_the_column_is_named_and_a_new_split_mends_it(rng, shift, stretch):
    train, val = rng.normal(size=(800, 6)), rng.normal(size=(300, 6))
    val[:, 4] = val[:, 4] * stretch + shift

    [finding] = audit(train, val).findings

    assert (finding.check, finding.severity, finding.split) == ("drift", "warning", "val")
    assert "column 4" in finding.message
    scope = mended(finding, x_train=train, x_val=val)
    assert audit(scope["x_train"], scope["x_val"]).findings == []


def test_a_category(rng):
    train, val = (
        pd.DataFrame({"a": rng.random(500), "city": rng.choice(["Oslo", "Rome"], 500, p=shares)})
        for shares in ([0.8, 0.2], [0.4, 0.6])
    )

    [finding] = drift(train, val)

    assert finding.feature == "city"
    scope = mended(finding, pd=pd, train=train, val=val)
    assert drift(scope["train"], scope["val"]) == []


def test_darker_pictures(rng):
    x = photographs(rng, 200, 16, 16)

    assert "mean" in only(audit(x[:120], x[120:] // 2), "drift").message


def test_rows_that_recur_count_as_often_as_they_do(rng):
    train, val = (rng.random((5000, 3)) < share for share in (0.3, 0.6))

    assert len(drift(train, val)) == 1


def test_a_sure_but_slight_shift_passes(rng):
    assert drift(rng.normal(size=(200_000, 2)), rng.normal(0.1, 1, (200_000, 2))) == []


def test_declared_groups_count_once(rng):
    site = rng.permutation(np.arange(1200) % 12)
    df = pd.DataFrame({"site": site, "a": rng.normal(site % 5 + site // 9, 0.3)})
    train, val = df[site < 9], df[site >= 9]

    assert drift(train, val, drop="site") != []
    assert drift(train, val, group="site") == []


CLEAN = {
    "many columns": lambda rng: rng.normal(size=(600, 200)),
    "heavy tails": lambda rng: rng.pareto(0.7, (600, 8)),
    "few categories": lambda rng: rng.geometric(0.6, (6000, 6)),
    "random walks": lambda rng: rng.normal(size=(600, 4)).cumsum(axis=0),
}


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("held_out", [0.02, 0.3])
def test_chance_raises_no_alarm(rng, name, held_out):
    assert [drift(CLEAN[name](rng), validation_split=held_out) for _ in range(5)] == [[]] * 5


@pytest.mark.parametrize("part", [slice(60, None), slice(60), slice(60, 140)])
@pytest.mark.parametrize("factor", [100, 0.01])
@pytest.mark.parametrize("shape", [(4,), (8, 8, 3)])
def test_a_step_within_a_split_is_no_wandering(rng, part, factor, shape):
    train, val = rng.normal(size=(800, *shape)), rng.normal(size=(200, *shape))
    val[part] *= factor

    assert len(drift(train, val)) == len(drift(val, train)) == 1


def test_no_series_wanders_far_beyond_its_range(rng):
    walk = 100 + rng.normal(size=1000).cumsum()
    walk[860:] *= 100

    assert len(drift(walk, validation_split=0.2)) == 1


@pytest.mark.parametrize("shift", [0, 3])
def test_the_laps_of_a_repeated_loader_count_once(rng, shift):
    train, val = rng.normal(size=(2000, 30)), rng.normal(shift, size=(40, 30))

    class Laps:
        def __iter__(self):
            return cycle([(val[:20],), (val[20:],)])

    assert [each.total for each in drift(train, Laps(), steps=60)] == [40] * bool(shift)
