import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from datacheck import audit
from datacheck.scan.cells.values import BINS, EXTREMES, Values

CELLS = st.lists(st.floats() | st.integers(-9, 9).map(float), min_size=1, max_size=60)


def summarised(*pieces):
    whole = Values.empty()
    for piece in pieces:
        part = Values.empty()
        part.add(np.array([piece], float))
        whole.merge(part)
    return whole


@settings(deadline=None, derandomize=True, max_examples=400)
@example([0.0, 2e161, -3e-165], 2)
@given(CELLS, st.integers(0, 60))
def test_values_match_numpy_however_they_are_cut(cells, cut):
    finite = np.array(cells)[np.isfinite(cells)]
    distinct, counts = np.unique(finite, return_counts=True)
    ends = {*range(len(distinct))[:EXTREMES], *range(len(distinct))[-EXTREMES:]}

    values = summarised(cells[:cut], cells[cut:])

    assert values.extremes() == {distinct[index]: counts[index] for index in ends}
    assert (values.count, values.zeros) == (len(finite), (finite == 0).sum())
    assert values.histogram()[1].tolist() == summarised(cells).histogram()[1].tolist()
    assert values.histogram()[1].sum() == len(finite)


def test_the_histogram_of_small_integers_is_their_counts(rng):
    cells = rng.integers(BINS, size=100_000)

    assert summarised(cells[:9], cells[9:]).histogram()[1].tolist() == np.bincount(cells).tolist()


def test_the_deviation_of_data_far_from_zero(rng):
    x = 1e9 + rng.normal(size=(300, 1000))

    facts = audit(x).splits["data"].features["x"]

    assert (facts.mean, facts.deviation) == pytest.approx((x.mean(), x.std()), rel=1e-6)
    assert (facts.low, facts.high) == (x.min(), x.max())


def test_the_digest_follows_values_and_order_but_not_storage(rng):
    def digest(x):
        return audit(x).splits["data"].digest

    x = rng.integers(256, size=(30, 50, 50, 3), dtype="u1")
    changed = x.copy()
    changed[29, 49, 49, 2] ^= 1

    assert digest(x) == digest(np.asfortranarray(x)) == digest(x.astype("f2")) == digest(list(x))
    assert digest(x) == digest(x.reshape(30, -1))
    assert len({digest(x), digest(changed), digest(x[::-1]), digest(x[..., ::-1])}) == 4


@pytest.mark.parametrize("lanes", [1, 3])
def test_counted_bytes_give_the_same_values(rng, lanes):
    cells = rng.binomial(255, np.linspace(0.02, 0.9, lanes), (5001, lanes)).astype("u1")
    counted, added = Values.empty(lanes), Values.empty(lanes)

    counted.add_bytes(cells)
    added.add(cells.T.astype(float, order="C"))

    for name in counted.lanes.dtype.names:
        np.testing.assert_allclose(counted.lanes[name], added.lanes[name], rtol=1e-12)
