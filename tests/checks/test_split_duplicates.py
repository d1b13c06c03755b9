import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import errors, found, mended, only


def table(rng, size):
    return pd.DataFrame(rng.normal(size=(size, 4)), columns=list("abcd")).assign(
        city=rng.choice(["Oslo", "Lima"], size), label=rng.integers(2, size=size)
    )


@pytest.mark.parametrize("size", [6, 3000])
@pytest.mark.parametrize("shape", [(4,), (300,), (16, 16, 3), (200, 200)])
def test_one_copy_is_an_error_and_the_fix_passes(rng, shape, size):
    size = min(size, 2_000_000 // np.prod(shape))
    x_train, x_val = rng.normal(size=(size, *shape)), rng.normal(size=(5, *shape))
    x_val[3] = x_train[2]

    finding = only(audit(x_train, x_val), "split-duplicates")

    assert (finding.severity, finding.split, finding.samples.tolist()) == ("error", "val", [3])
    assert finding.where == "val sample 3 equals train sample 2"
    kept = mended(finding, x_train=x_train, x_val=x_val)["x_train"]
    assert len(kept) == size - 1
    assert audit(kept, x_val).passed


def test_width_order_sign_of_zero_and_label_do_not_hide_a_copy(rng):
    train = table(rng, 200).astype(dict.fromkeys("abcd", "f4")).assign(zero=0.0, count=7)
    copy = train[:1].astype(dict.fromkeys("abcd", "f8")).assign(zero=-0.0, count=7.0, label=5)
    test = pd.concat([table(rng, 20).assign(zero=0.0, count=7.0), copy]).iloc[:, ::-1]

    assert only(audit(train, test=test), "split-duplicates").samples.tolist() == [20]


def test_large_integers_keep_every_digit():
    train = 2**60 + np.arange(4000).reshape(-1, 4) * 2

    assert found(audit(train, train + 1), "split-duplicates") == []


@pytest.mark.parametrize(
    ("name", "identify"),
    [
        ("id", lambda n: n),
        ("PassengerId", lambda n: n * 7919 % 10007),
        ("n", lambda n: n),
        ("photo", lambda n: [f"{i:x}.png" for i in n]),
    ],
)
def test_a_copy_that_differs_only_in_its_identifier(rng, name, identify):
    whole = table(rng, 300)
    whole.iloc[250] = whole.iloc[10]
    whole[name] = identify(np.arange(300))
    train, test = whole[:200], whole[200:]

    report = audit(train, test=test)

    finding = only(report, "split-duplicates")
    assert (finding.severity, finding.samples.tolist()) == ("error", [50])
    assert report.splits["train"].features[name].role == "identifier"
    assert audit(mended(finding, train=train, test=test)["train"], test=test).passed


def test_plain_rows_are_copies_when_their_identifiers_agree_too(rng):
    names = [f"{rng.integers(2**62):x}{rng.integers(2**62):x}" for _ in range(600)]
    whole = pd.DataFrame({"key": names, "kind": rng.integers(3, size=600)})

    assert found(audit(whole[:400], whole[400:]), "split-duplicates") == []
    assert only(audit(whole[:400], whole[390:]), "split-duplicates").count == 10


def test_a_column_that_test_lacks_does_not_hide_a_copy(rng):
    train = table(rng, 100).rename(columns={"label": "survived"})

    assert (
        only(audit(train, test=train[:3].drop(columns="survived")), "split-duplicates").count == 3
    )


def test_a_sole_input_may_have_another_name(rng):
    x = rng.normal(size=(50, 8))

    assert only(audit({"images": x}, {"x": x[:2]}), "split-duplicates").count == 2


def test_splits_with_nothing_in_common_are_no_pass(rng):
    report = audit(table(rng, 50), table(rng, 50).add_prefix("other_"))

    assert not report.passed
    assert report.checks["split-duplicates"].reason == "the splits have no input in common"


def test_text_and_ragged_samples(rng):
    words = ["rain", "snow", "hail", "wind", "falls", "over", "hills", "and", "plains"]
    sentences = [" ".join(rng.choice(words, 12)) for _ in range(300)]
    tokens = [rng.integers(30_000, size=rng.integers(20, 40)) for _ in range(300)]

    for samples in (sentences, tokens):
        finding = only(audit(samples[:200], samples[198:]), "split-duplicates")
        assert (finding.severity, finding.samples.tolist()) == ("error", [0, 1])


def test_census_rows_are_a_warning_unless_they_outnumber_repeats(rng):
    def people(size):
        return pd.DataFrame({f"c{index}": rng.integers(8, size=size) for index in range(10)})

    train, test = people(5000), people(1000)

    assert (
        only(audit(train, pd.concat([test, train[:5]])), "split-duplicates").severity == "warning"
    )
    assert (
        only(audit(train, pd.concat([test, train[:200]])), "split-duplicates").severity == "error"
    )


def shops(rng, size):
    facts = np.random.default_rng(1).normal(size=(50, 10))
    return np.column_stack([facts[rng.integers(50, size=size)], rng.integers(7, size=size)])


def clear_skies(rng, size):
    frames = rng.integers(6, size=(size, 32, 32)) * (rng.random((size, 1, 1)) < 0.4)
    frames[:, [3, 9, 20], [4, 30, 11]] |= rng.integers(2, size=(size, 3))
    return frames


def over_terrain(rng, size):
    terrain = np.random.default_rng(1).normal(size=(32, 32))
    return np.stack([clear_skies(rng, size), np.broadcast_to(terrain, (size, 32, 32))], axis=-1)


BY_CHANCE = {
    "small categories": lambda rng, size: rng.integers(4, size=(size, 5)),
    "birthday collisions": lambda rng, size: rng.integers(10, size=(size, 6)),
    "rare flags": lambda rng, size: rng.random((size, 60)) < 0.03,
    "one-hot": lambda rng, size: np.eye(10)[rng.integers(10, size=(size, 4))].reshape(size, -1),
    "zero-heavy counts": lambda rng, size: rng.poisson(0.2, (size, 12)),
    "one quantised input": lambda rng, size: rng.integers(90, size=size) / 7,
    "padding rows": lambda rng, size: rng.normal(size=(size, 8)) * (rng.random((size, 1)) < 0.9),
    "clear skies": clear_skies,
    "clear skies over terrain": over_terrain,
}


@pytest.mark.parametrize("name", BY_CHANCE)
def test_blank_samples_and_chance_matches_are_not_copies(rng, name):
    report = audit(BY_CHANCE[name](rng, 4000), BY_CHANCE[name](rng, 1000))

    for check in ("split-duplicates", "duplicate-samples", "broken-shuffle"):
        assert found(report, check) == []


def test_columns_that_go_together_are_not_conclusive(rng):
    assert errors(audit(shops(rng, 2000), shops(rng, 500))) == []


def test_plain_rows_that_only_the_splits_share_are_copies(rng):
    pairs = np.column_stack(np.divmod(rng.choice(100 * 180, 3000, replace=False), 180))
    by_chance = rng.integers([100, 180], size=(3000, 2))

    finding = only(audit(pairs[:2500], pairs[2400:]), "split-duplicates")

    assert (finding.severity, finding.samples.tolist()) == ("error", list(range(100)))
    assert found(audit(by_chance[:2400], by_chance[2400:]), "split-duplicates") == []


def test_the_verdict_says_that_no_inputs_were_compared(rng):
    df = pd.DataFrame({"a": rng.random(60), "label": np.arange(60) % 2})

    assert "no inputs, so leakage was not checked" in audit(df, df, drop="a").verdict


def test_a_column_that_names_the_split_hides_nothing(rng):
    df = pd.DataFrame(rng.normal(size=(200, 6)))

    report = audit(df[:150].assign(part="Train"), df[140:].assign(part="validation"))

    finding = only(report, "split-duplicates")
    assert (finding.severity, finding.count) == ("error", 10)


def test_a_long_text_from_a_template_may_recur_by_chance(rng):
    template = "Customer {} has asked for {} boxes of the product P{} to be sent to the depot {}."
    texts = [template.format(*row) for row in rng.integers(50, size=(10_000, 4))]
    own = "The courier left my parcel in the rain behind a neighbour's shed, and it fell apart."

    assert only(audit(texts[:8000], texts[8000:]), "split-duplicates").severity == "warning"
    report = audit([*texts[:8000], own], [*texts[8000:], own])
    assert only(report, "split-duplicates").severity == "error"


@pytest.mark.parametrize(("size", "dtype"), [(1e39, "f8"), (1e11, "f4")])
def test_floats_too_large_for_fractions_are_no_identifier(rng, size, dtype):
    df = pd.DataFrame({"mass": (size * rng.uniform(1, 9, 300)).astype(dtype), "a": rng.random(300)})

    assert audit(df).splits["data"].features["mass"].role == "input"
