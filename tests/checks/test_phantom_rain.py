import numpy as np
import pytest

from datacheck import UsageError, audit
from datacheck.radar import simulate
from tests.findings import errors, found, mended, only

STATION = (120, 120)


@pytest.fixture(scope="module")
def storms():
    frames = simulate.storms(12, seed=3)
    frames[[2, 5, 9]] = 0
    return frames


@pytest.fixture
def haunted(storms):
    return simulate.with_phantom_rain(storms, [2, 5, 9])


@pytest.mark.parametrize(
    "arrange", [lambda x: x, lambda x: x[..., None], lambda x: x[:, None], lambda x: x.astype("f4")]
)
def test_dominated_frames_and_the_fix(haunted, arrange):
    x = arrange(haunted)

    finding = only(audit(x, station=STATION), "phantom-rain")

    assert (finding.severity, finding.samples.tolist()) == ("error", [2, 5, 9])
    assert audit(mended(finding, x=x)["x"], station=STATION).passed


def test_storms_pass(storms):
    assert audit(storms, station=STATION).checks["phantom-rain"].status == "passed"


def test_watch_counts_the_flipped_labels(haunted):
    pixel = tuple(np.argwhere((haunted[2] > 0) & (haunted[5] > 0) & (haunted[9] == 0))[0])

    flipped = [
        each
        for each in errors(audit(haunted, station=STATION, watch=pixel))
        if "flips" in each.message
    ]

    assert [finding.samples.tolist() for finding in flipped] == [[2, 5]]


def test_a_watched_pixel_on_fixed_clutter():
    frames = np.zeros((20, 64, 64), "u1")
    frames[:, 10:16, 10:16] = 3

    finding = only(audit(frames, station=(32, 32), watch=(12, 12)), "phantom-rain")

    assert (finding.severity, finding.count) == ("warning", 20)
    assert "fixed clutter" in finding.cause


def test_the_disc_rule_takes_its_options(haunted):
    disc = {"station": STATION, "phantom_method": "disc", "disc_stray_limit": 10_000}

    assert found(audit(haunted, **disc, disc_radius=10), "phantom-rain") == []
    assert "radius=110" in only(audit(haunted, **disc, disc_radius=110), "phantom-rain").fix


def test_it_is_no_pass_when_asked_for_in_vain(rng, haunted):
    assert audit(haunted).checks["phantom-rain"].reason == "no radar was declared"
    assert not audit(haunted, watch=(3, 3)).passed
    assert not audit(rng.normal(size=(9, 64, 64)), station=(3, 3)).passed
    with pytest.raises(UsageError, match="outside"):
        audit(haunted, station=STATION, watch=(900, 3))
