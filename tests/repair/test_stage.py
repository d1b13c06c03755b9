import numpy as np
import pandas as pd
import pytest
from PIL import Image

from datacheck import UsageError
from datacheck.auditing import run_audit
from datacheck.config import Config
from datacheck.repair import blocks, stage


def table(size=2000, seed=0):
    random = np.random.default_rng(seed)
    label = np.arange(size) * 4 // size
    return pd.DataFrame(
        {
            "a": random.normal(label / 2),
            "b": random.normal(5, size=size),
            "kind": random.choice(["red", "green", "blue"], size),
            "label": label,
        }
    )


@pytest.fixture
def staged(tmp_path):
    def run(data, settings="", options=""):
        if isinstance(data, pd.DataFrame):
            data.to_parquet(tmp_path / "all.parquet")
            data = "all.parquet"
        elif isinstance(data, dict):
            np.savez(tmp_path / "all.npz", **data)
            data = "all.npz"
        (tmp_path / "run.toml").write_text(f'[data]\npaths = "{data}"\n{options}\n{settings}')
        return stage(Config.load(tmp_path / "run.toml"), tmp_path / "staged")

    return run


def values(result, split, name, seed=None):
    return blocks.concat(list(result.blocks(split, seed))).columns[name].values


def found(result):
    report = run_audit(result.given, result.options, [])
    assert report.is_complete
    return {finding.check for finding in report.findings}


def test_sorted_data_is_split_in_proportion_and_shuffled(staged, small_buckets):
    data = table()
    result = staged(data, options="batch_size = 32\nshuffle_buffer = 0")

    assert result.sizes == {"train": 1600, "val": 200, "test": 200}
    assert sorted(np.concatenate(list(result.members.values()))) == list(range(2000))
    for split, members in result.members.items():
        assert (values(result, split, "a") == data.a[members]).all()
    assert np.bincount(values(result, "test", "label")).tolist() == [50] * 4
    assert found(result) == set()
    assert result.locate("val", 3)[1] == result.members["val"][3]


def test_without_the_shuffle_the_audit_finds_the_order(staged):
    result = staged(table(), "[split]\nshuffle = false", "batch_size = 32\nshuffle_buffer = 0")
    assert found(result) == {"correlated-batches"}


def test_the_files_depend_on_the_seed_and_not_on_the_threads(staged, small_buckets, tmp_path):
    def stored(seed, workers):
        data = {"x": table().a.to_numpy(), "y": table().label.to_numpy()}
        staged(data, f"[split]\nseed = {seed}", f"workers = {workers}")
        return {file.name: file.read_bytes() for file in (tmp_path / "staged").iterdir()}

    assert stored(1, 1) == stored(1, 4) != stored(2, 4)


def test_each_epoch_has_every_sample_in_a_fresh_order(staged, small_buckets):
    result = staged(table())
    first, again, second = (values(result, "train", "a", (0, epoch)) for epoch in (0, 0, 1))
    assert (first == again).all()
    assert (first != second).mean() > 0.99
    assert sorted(second) == sorted(values(result, "train", "a"))


def test_what_is_not_mended_is_still_found(staged):
    data = table()
    data.loc[:99, "a"], data.loc[100:199, "b"], data.loc[:49, "kind"] = None, -9999, None
    assert found(staged(data)) == {"missing-values", "fill-values"}
    assert found(staged(data, "[prepare]\nplaceholders = [-9999]")) == {"missing-values"}
    mend = '[prepare]\nplaceholders = { b = -9999 }\nfill = { a = 0, b = "mean", kind = "none" }'
    assert found(staged(data, mend)) == set()


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_statistic_is_fitted_on_training_alone_for_each_column(staged, statistic):
    x = np.column_stack([np.arange(1000.0) ** 2, -np.arange(1000.0)])
    x[::7] = np.nan
    result = staged({"x": x}, f'[prepare]\nfill = "{statistic}"\n[split]\nby = "time"')
    expected = getattr(np, f"nan{statistic}")(x[:800], axis=0)
    assert result.fills["x"] == pytest.approx(expected)
    assert values(result, "test", "x")[3] == pytest.approx(expected)


def test_a_function_gets_masks_and_may_make_the_label(staged, tmp_path):
    (tmp_path / "make.py").write_text(
        "def rows(d):\n    keep = d['kind'] != 'red'\n"
        "    return {'a': d['a'][keep] * 2, 'b': d['b'][keep], 'wet': d['label'][keep] > 1}\n"
    )
    data = table()
    data.loc[:99, "a"] = None
    result = staged(data, '[prepare]\nfunction = "make.py:rows"', 'label = "wet"')
    assert sum(result.sizes.values()) == (data.kind != "red").sum()
    assert found(result) == {"missing-values"}


def test_damage_reaches_the_audit(staged):
    result = staged({"x": np.random.default_rng(0).random((100, 4)), "y": np.arange(90) % 2})
    assert "unreadable-data" in found(result)


def test_images_of_several_sizes_keep_their_shapes_files_and_label(staged, tmp_path):
    random = np.random.default_rng(0)
    for number in range(40):
        file = tmp_path / "pets" / ("cat", "dog")[number % 2] / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 255, (8 + number % 3, 9, 3), np.uint8)).save(file)
    result = staged("pets")
    [block] = result.blocks("train")
    assert result.options.label == "label"
    for index, file in enumerate(block.files):
        assert (block.columns["image"].sample(index) == np.asarray(Image.open(file))).all()


def test_real_phantom_rain_is_found_unless_it_is_removed(staged, real_data):
    frames = f"{real_data}/radar_eccc_phantom/*/cappi/*"
    assert "phantom-rain" in found(staged(frames, "[split]\ntest = 0"))
    mend = "[split]\ntest = 0\n[prepare]\nremove_phantom_rain = true"
    assert "phantom-rain" not in found(staged(frames, mend))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("[prepare]\nfil = 0", "did you mean 'fill'"),
        ("[prepare]\nfill = { aa = 0 }", "unknown feature 'aa'"),
        ("[prepare]\nfill = { a = nan }", "fill must be"),
        ('[prepare]\nfill = { kind = "mean" }', "does not hold numbers"),
        ("[prepare]\nremove_phantom_rain = true", "station"),
        ('[prepare]\nfunction = "none.py:f"', "cannot load none.py"),
        ("[split]\nval = 0.6\ntest = 0.4", "leave none to train on"),
        ('[split]\ngap = "2h"', "no dates"),
        ('[split]\nby = "group"', "give group"),
        ('[split]\nveto = ["nothing"]', "no sample, group or file"),
    ],
)
def test_bad_settings_are_refused(staged, settings, complaint):
    with pytest.raises(UsageError, match=complaint):
        staged(table(), settings)
