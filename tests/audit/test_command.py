import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from datacheck.checks import catalogue
from tests import tfrecords


@pytest.fixture
def table(tmp_path, rng):
    df = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    df.loc[:1499, "b"] = np.nan
    (tmp_path / "project").mkdir()
    df.to_csv(tmp_path / "project/rows.csv", index=False)
    return "project/rows.csv"


def test_json(command, table):
    status, out, err = command("audit", table, "--format", "json")

    report = json.loads(out)
    assert (status, err, report["version"], report["passed"]) == (1, "", 1, False)
    assert report["splits"]["data"]["samples"] == 2000
    assert report["splits"]["data"]["features"]["a"].items() >= {"dtype": "float64"}.items()
    assert report["checks"]["missing-values"] == {"status": "failed"}
    assert report["checks"]["phantom-rain"] == {
        "status": "skipped",
        "reason": "no radar was declared",
    }
    finding = report["findings"][0]
    assert finding.keys() >= {"check", "severity", "split", "message", "cause", "fix"}
    assert (finding["feature"], finding["count"], finding["total"], finding["waived"]) == (
        "b",
        1500,
        2000,
        None,
    )
    assert finding["samples"] == list(range(1000))


@pytest.mark.parametrize(
    "options", [["--nullable", "b"], ["--drop", "b"], ["--features", "a", "--features", "c"]]
)
def test_roles(command, table, options):
    assert command("audit", table, *options)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "nowhere"], "no such file or folder: nowhere"),
        (["audit", "now here", "or there"], "no such file or folder: now here"),
        (["audit", "noise.bin"], "noise.bin has no format"),
        (["audit"], "nothing to audit"),
        (["audit", "project", "--batchsize", "3"], "unrecognized arguments"),
        (["audit", "project", "--batch-size", "many"], "batch_size must be a whole number"),
        (["audit", "project", "--validation-split", "1.5"], "a fraction"),
        (["audit", "project", "--station", "12"], "ROW,COL"),
        (["audit", "project", "--label", "z"], "unknown label 'z'; choose from a, b, c"),
        (["audit", "project", "--drop", "z"], "unknown feature 'z'"),
        (["audit", "project", "--select", "fill-value"], "did you mean 'fill-values'"),
        (["audit", "--config", "none.toml"], "cannot read none.toml"),
        (["explain", "masks"], "unknown check"),
        ([], "required"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(command, table, rng, arguments, message):
    Path("noise.bin").write_bytes(rng.bytes(999))

    status, out, err = command(*arguments)

    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


WAIVER = '[[{}waive]]\ncheck = "missing-values"\nreason = "Not measured at first."\n'


def test_a_config_names_paths_relative_to_itself(command, table):
    Path("project/datacheck.toml").write_text('[data]\npaths = "rows.*"\n' + WAIVER.format(""))

    status, out, _ = command("audit", "--config", "project/datacheck.toml")

    assert status == 0
    assert "Not measured at first." in out


def test_pyproject_and_the_command_line_overriding_it(command, table):
    Path("pyproject.toml").write_text(f'[tool.datacheck.data]\ntrain = "{table}"\ndrop = ["b"]\n')

    assert command("audit")[0] == 0
    assert command("audit", "--drop", "a")[0] == 1


def test_waivers_for_the_configs_data_do_not_cover_other_data(command, table):
    Path("datacheck.toml").write_text(WAIVER.format(""))
    assert command("audit", table)[0] == 0

    Path("datacheck.toml").write_text('[data]\npaths = "elsewhere"\n' + WAIVER.format(""))
    assert command("audit", table)[0] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[data]\nlable = "y"', "did you mean 'label'"),
        ("[dta]", "did you mean 'data'"),
        ('label = "y"', "belongs in the [data] table"),
        ("[data]\nbatch_size = -1", "whole number"),
        ("[data]\ntrain = 3", "must be a path"),
        ("[data", "not valid TOML"),
        ("version = 2", "reads version 1"),
    ],
)
def test_a_wrong_config(command, text, message):
    Path("datacheck.toml").write_text(text)

    status, _, err = command("audit")

    assert (status, err.count("\n")) == (2, 1)
    assert message in err


@pytest.mark.parametrize("check", catalogue())
def test_every_check_explains_itself(command, check):
    assert check in command("explain")[1]
    assert "Why it matters." in command("explain", check)[1]


def test_the_demo_refuses_and_mends_five_mistakes(command):
    status, out, _ = command("demo")

    assert status == 0
    assert out.count("✗ failed") == out.count("✓ passed") == 5
    assert "Simulated radar" in out


def imports_of(*arguments):
    code = "import sys; from datacheck.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    return set(run.stdout.splitlines()[-1].split())


def test_imports_stay_light(tmp_path):
    tfrecords.write(tmp_path / "a.tfrecord", [{"x": [1.0, 2.0]}])

    assert not imports_of("--help") & {"numpy", "rich", "numba"}
    assert not imports_of("audit", str(tmp_path)) & {
        "tensorflow",
        "pandas",
        "pyarrow",
        "h5py",
        "PIL.Image",
    }
