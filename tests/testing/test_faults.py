"""What each injector does to its data. That the audit catches it is the scoreboard's test."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from datacheck import UsageError
from datacheck.testing import faults
from tests.fields import photographs

X = np.random.default_rng(0).normal(5, 2, (200, 4)).astype("f4")
Y = np.arange(200) % 3
IMAGES = photographs(np.random.default_rng(0), 10, 8, 12)
CSV = b"a,b\n1,2\n3,4\n5,6\n"
ARGUMENTS = {
    **dict.fromkeys(["reencoded", "reshaped_channels", "swapped_sides"], (IMAGES,)),
    **dict.fromkeys(["corrupted", "extra_field", "truncated"], (CSV,)),
    **dict.fromkeys(["leaked_label", "sorted_by"], (X, Y)),
    "concatenated_channels": (IMAGES[..., 0], IMAGES[..., 1]),
    "gaps": (Y,),
    "overlapping_windows": (X, 8),
    "phantom_rain": (np.zeros((2, 40, 40), "u1"), [1]),
    "rescaled": (X, 2),
    "respelt": (np.array(["Fine day"]),),
}


def cells(data):
    if isinstance(data, tuple):
        return b"".join(map(cells, data))
    return repr(np.shape(data)).encode() + np.asarray(data).tobytes()


@pytest.mark.parametrize("name", sorted(set(faults.__all__) - {"loaders"}))
def test_an_injector_changes_a_copy_and_does_the_same_each_time(name):
    inject, arguments = getattr(faults, name), ARGUMENTS.get(name, (X,))
    before = copy.deepcopy(arguments)

    result = inject(*arguments)

    assert cells(arguments) == cells(before)
    assert cells(arguments[0]) != cells(result) == cells(inject(*arguments))


@pytest.mark.parametrize(
    ("dtype", "value", "widened"),
    [("u1", 255, "u1"), ("u1", -9999, "f4"), ("f2", 65535, "f4"), ("f4", 1e300, "f8")],
)
def test_a_placeholder_widens_only_a_type_that_cannot_hold_it(dtype, value, widened):
    x = faults.placeholders(np.ones((50, 4), dtype), value, column=2, share=0.1)

    assert x.dtype == widened
    assert (x == value).sum(axis=0).tolist() == [0, 0, 5, 0]


def test_a_lost_mask_leaves_what_it_hid():
    masked, lost = faults.masked(X, 1e20), faults.lost_mask(X)

    assert masked.mask.sum() == 8
    assert not np.ma.is_masked(lost)
    assert np.array_equal(lost, masked.data)


@pytest.mark.parametrize(
    ("loop", "left"), [("forward", 0.5), ("backward", 0.5), ("anywhere", 0.37)]
)
def test_the_aliased_swap_loses_rows_and_keeps_pairs(loop, left):
    x, y = faults.aliased_swap((np.arange(5000), -np.arange(5000)), loop)

    assert len(set(x)) / 5000 == pytest.approx(left, abs=0.02)
    assert np.array_equal(x, -y)


def test_copies_leak_in_tables_and_can_be_changed_in_arrays():
    train, test = faults.leaked_copies(pd.DataFrame(X), share=0.25)
    (x, _), (changed, _) = faults.leaked_copies((X, Y), np.negative, share=0.25)

    assert (len(train), len(test), len(train.merge(test))) == (160, 40, 10)
    assert np.isin(-changed, x).all(axis=1).sum() == 10


def test_patches_are_cut_whole_from_the_scene():
    scene = np.arange(12 * 12 * 2).reshape(12, 12, 2)

    patches = np.concatenate(faults.overlapping_windows(scene, (4, 6), 2))

    expected = [scene[r : r + 4, c : c + 6] for r in range(0, 9, 2) for c in range(0, 7, 2)]
    assert sorted(patches.tolist()) == [each.tolist() for each in expected]


@pytest.mark.parametrize(
    "plant",
    [
        lambda: faults.masked(X[:0]),
        lambda: faults.duplicated(X, share=2),
        lambda: faults.aliased_swap((X, Y[1:])),
        lambda: faults.aliased_swap(X, "sideways"),
        lambda: faults.random_split(X[:1]),
        lambda: faults.overlapping_windows(X, 8, 8),
        lambda: faults.swapped_sides(IMAGES[:, :, :8]),
        lambda: faults.reshaped_channels(IMAGES[..., :1]),
        lambda: faults.reencoded(X),
        lambda: faults.loaders.huge_buffer(X, Y),
    ],
)
def test_a_fault_that_cannot_be_planted_is_refused(plant):
    with pytest.raises(UsageError):
        plant()


def test_the_names_are_lazy_and_need_no_framework():
    script = (
        "import sys, datacheck.testing as testing\n"
        "assert 'numpy' not in sys.modules\n"
        "testing.faults.loaders.same_order\n"
        "assert not {'hypothesis', 'tensorflow', 'torch', 'pandas'} & set(sys.modules)"
    )

    assert subprocess.call([sys.executable, "-c", script]) == 0
