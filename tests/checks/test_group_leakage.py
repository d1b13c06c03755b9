import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only

CHECK = "group-leakage"


def visits(rng, patients, name="patient"):
    return pd.DataFrame(rng.normal(size=(len(patients), 2)), columns=["u", "v"]).assign(
        **{name: patients}
    )


@pytest.mark.parametrize("spell", [int, "p-{}".format])
def test_one_shared_group_is_an_error_and_the_fix_passes(rng, spell):
    train = visits(rng, [spell(each // 3) for each in range(90)])
    val = visits(rng, [spell(each) for each in (40, 41, 41)])
    test = visits(rng, [spell(each) for each in (50, 7, 51, 7)])

    finding = only(audit(train, val, test, group="patient"), CHECK)

    assert (finding.severity, finding.split, finding.samples.tolist()) == ("error", "test", [1, 3])
    assert {name: each.tolist() for name, each in finding.partners.items()} == {
        "train": [21, 22, 23]
    }
    kept = mended(finding, train=train, test=test)["train"]
    assert len(kept) == 87
    assert audit(kept, val, test, group="patient").passed


def test_a_random_split_of_arrays_is_made_anew(rng):
    x, scene = rng.normal(size=(300, 4)), rng.integers(30, size=300)

    finding = only(audit({"x": x, "scene": scene}, group="scene", validation_split=0.2), CHECK)

    assert finding.count == 60
    fixed = mended(finding, x=x, scene=scene)
    splits = [{n: fixed[f"{n}_{split}"] for n in ("x", "scene")} for split in ("train", "val")]
    assert sum(len(split["x"]) for split in splits) == 300
    assert audit(*splits, group="scene").passed


@pytest.mark.parametrize("name", ["patient", "PatientID", "well_id", "subject no"])
def test_an_undeclared_group_is_a_warning_that_suggests_the_option(rng, name):
    rows = visits(rng, rng.integers(80, size=400), name)

    finding = only(audit(rows[:300], rows[300:]), CHECK)

    assert (finding.severity, finding.feature) == ("warning", name)
    assert finding.count == rows[name][300:].isin(rows[name][:300]).sum()
    assert "--group" in finding.cause
    assert (
        found(
            audit(*map(mended(finding, train=rows[:300], val=rows[300:]).get, ["train", "val"])),
            CHECK,
        )
        == []
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(400) % 300),
        ("category_id", np.arange(400) % 50),
        ("age_group", np.arange(400) % 9),
        ("vendor_id", np.arange(400) % 3),
        ("patient", np.arange(400) // 4),
    ],
)
def test_look_alikes_pass(rng, name, values):
    rows = visits(rng, values, name)

    assert found(audit(rows[:300], rows[300:]), CHECK) == []


@pytest.mark.parametrize("shared", ["inputs", "label"])
def test_a_group_with_an_idle_name_is_known_by_its_alike_samples(rng, shared):
    member = rng.integers(100, size=600)
    rows = visits(rng, member, "k")
    assert found(audit(rows[:480], rows[480:]), CHECK) == []
    if shared == "inputs":
        rows[["u", "v"]] += rng.normal(0, 3, (100, 2))[member]
    else:
        rows["label"] = rng.integers(2, size=100)[member]

    assert only(audit(rows[:480], rows[480:]), CHECK).feature == "k"


def test_samples_with_no_group_share_none(rng):
    train, val = visits(rng, ["a", None, "b"]), visits(rng, [None, "c"])

    assert audit(train, val, group="patient").checks[CHECK].status == "passed"


@pytest.mark.parametrize("val", [{"patient": ["1", "x"]}, {"other": [1, 2]}])
def test_groups_that_cannot_be_compared_are_no_pass(rng, val):
    [(name, values)] = val.items()

    report = audit(visits(rng, [1, 2, 3]), visits(rng, values, name), group="patient")

    assert report.checks[CHECK].is_unfinished
