import numpy as np
import pytest

from datacheck import UsageError, audit
from tests.fields import photographs, smooth
from tests.findings import found, mended, only


def first(x):
    return np.moveaxis(x, -1, 1)


def storm_and_lightning(rng, is_noise=False):
    infrared = rng.random((60, 64, 64)) if is_noise else smooth(rng, 60, 64, 64)
    return infrared, (rng.random(infrared.shape) < 0.01).astype(float)


@pytest.mark.parametrize("sides", [(32, 32), (24, 40), (130, 110)])
@pytest.mark.parametrize("is_meant_first", [False, True])
def test_a_reshape_in_place_of_a_transpose_is_undone(rng, sides, is_meant_first):
    last = photographs(rng, 30, *sides)
    meant, stored = (first(last), last) if is_meant_first else (last, first(last))
    x = stored.reshape(meant.shape)

    finding = only(audit(x), "image-layout")

    assert (finding.severity, finding.count) == ("warning", 30)
    assert np.array_equal(mended(finding, x=x)["x"], meant)
    assert audit(meant).findings == []


@pytest.mark.parametrize("is_noise", [False, True])
def test_flat_images_that_were_concatenated_are_stacked(rng, is_noise):
    planes = storm_and_lightning(rng, is_noise)
    x = np.hstack([plane.reshape(60, -1) for plane in planes]).reshape(60, 64, 64, 2)

    finding = only(audit(x), "image-layout")

    assert np.array_equal(mended(finding, x=x)["x"], np.stack(planes, axis=-1))


@pytest.mark.parametrize("shapes", ["x=64x64x2", {"x": [64, 64, 2]}])
def test_a_flat_feature_is_judged_by_its_declared_shape(rng, shapes):
    planes = storm_and_lightning(rng)
    x = np.stack(planes, axis=1).reshape(60, -1)

    finding = only(audit(x, shapes=shapes), "image-layout")

    assert audit(x).checks["image-layout"].status == "skipped"
    assert audit(mended(finding, x=x)["x"], shapes=shapes).findings == []


@pytest.mark.parametrize("shapes", ["x=8x8x3", "z=8x8", "x=8xeight", 7])
def test_a_shape_that_cannot_hold_is_refused(rng, shapes):
    with pytest.raises(UsageError):
        audit(rng.random((20, 64)), shapes=shapes)


@pytest.mark.parametrize("sides", [(24, 40), (40, 24), (16, 32), (32, 16)])
@pytest.mark.parametrize("channels", [np.s_[..., 0], np.s_[..., :1], np.s_[...]])
def test_swapped_height_and_width(rng, sides, channels):
    upright = photographs(rng, 40, *sides)[channels]
    x = upright.reshape(upright.swapaxes(1, 2).shape)

    finding = only(audit(x), "image-layout")

    assert np.array_equal(mended(finding, x=x)["x"], upright.swapaxes(1, 2))


def test_only_the_scrambled_split_is_named(rng):
    train, val = photographs(rng, 40), photographs(rng, 20)

    assert only(audit(train, first(val).reshape(val.shape)), "image-layout").split == "val"


def seasons(rng):
    hours = np.arange(96)[:, None] + rng.integers(0, 12, (80, 1, 1))
    return np.sin(hours * np.pi / 6 + rng.uniform(0, 6, 8)) + rng.normal(0, 0.05, (80, 96, 8))


LOOK_ALIKES = {
    "noise": lambda rng: rng.random((50, 24, 32, 3)),
    "a correct stack": lambda rng: np.stack(storm_and_lightning(rng), axis=-1),
    "a correct stack of noise": lambda rng: np.stack(storm_and_lightning(rng, True), axis=-1),
    "rows of one colour": lambda rng: photographs(rng, 50, 24, 1).repeat(36, axis=2),
    "columns of one colour": lambda rng: photographs(rng, 50, 1, 36).repeat(24, axis=1),
    "grey as three channels": lambda rng: photographs(rng, 50)[..., [0, 0, 0]],
    "grey as three planes": lambda rng: first(photographs(rng, 50)[..., [0, 0, 0]]),
    "films": lambda rng: photographs(rng, 60, 16, 24).reshape(10, 6, 16, 24, 3),
    "a blank upper half": lambda rng: (
        photographs(rng, 50)[..., :2] * (np.arange(32) >= 16)[:, None, None]
    ),
    "seasonal windows": seasons,
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_pass(rng, name):
    assert found(audit(LOOK_ALIKES[name](rng)), "image-layout") == []
