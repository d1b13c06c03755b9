import numpy as np
import pytest

from datacheck import audit
from tests.findings import errors, found, mended, only


@pytest.fixture
def masked(rng):
    x = np.ma.array(rng.normal(size=(50, 12, 12)))
    x.data[[7, 7, 31], [2, 3, 0], [5, 5, 0]] = -999
    return np.ma.masked_equal(x, -999)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x,
        list,
        lambda x: {"x": x},
        lambda x: (x, np.arange(50) % 2),
        lambda x: [list(s) for s in x],
    ],
)
def test_masks_survive_every_container(masked, wrap):
    finding = only(audit(wrap(masked)), "masked-values")

    assert (finding.severity, finding.count, finding.total) == ("error", 3, 7200)
    assert finding.samples.tolist() == [7, 31]
    assert finding.where == "data sample 7, cell [2, 5]"
    assert "hiding -999" in finding.message


def test_the_fix_passes(masked):
    report = audit(masked)

    assert [finding.check for finding in report.findings] == ["masked-values"]
    assert audit(mended(report.findings[0], x=masked)["x"]).findings == []


def test_a_masked_label_is_dropped_not_filled(rng):
    x, y = rng.normal(size=(40, 5)), np.ma.masked_equal(np.arange(40) % 4, 3)

    scope = mended(only(audit((x, y)), "masked-values"), x=x, y=y)

    assert len(scope["x"]) == len(scope["y"]) == 30
    assert audit((scope["x"], scope["y"])).passed


def test_a_masked_array_with_nothing_masked_passes(rng):
    assert audit(np.ma.array(rng.normal(size=(50, 9)), mask=False)).findings == []


def test_masks_of_ragged_samples_are_placed(rng):
    samples = [np.ma.array(rng.normal(size=(side, 9))) for side in (4, 6, 5)]
    samples[1][5, 2] = np.ma.masked

    assert only(audit(samples), "masked-values").where == "data sample 1, cell [5, 2]"


@pytest.mark.parametrize("lose", [np.asarray, lambda x: np.stack(list(x)), np.ma.filled])
def test_a_lost_mask_is_caught_by_what_it_left(masked, lose):
    masked.fill_value = 1e20

    [finding] = errors(audit(lose(masked)))

    assert (finding.check, finding.count) == ("fill-values", 3)
    assert "lost its mask" in finding.cause


def test_a_nan_under_the_mask_is_also_not_finite(masked):
    masked.data[7, 2, 5] = np.nan

    [finding] = found(audit(masked), "non-finite")

    assert finding.count == 1
    assert "a mask hides 1" in finding.message


@pytest.mark.parametrize(
    "hold",
    [
        lambda x: [{"ref": each, "label": 1} for each in x],
        lambda x: {"in": [{"deep": {"ref": each}} for each in x]},
        lambda x: {"ref": [x[0].tolist(), *x[1:]]},
        lambda x: {"ref": [tuple(each) for each in x]},
        lambda x: {"ref": [[list(each)] for each in x]},
    ],
)
def test_masks_deep_in_lists_are_seen(rng, hold):
    x = np.ma.array(rng.random((12, 3, 4)))
    x[7, 1, 2] = np.ma.masked

    assert only(audit(hold(x)), "masked-values").samples.tolist() == [7]
