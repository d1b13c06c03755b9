import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from datacheck.checks import catalogue, non_finite

CONFIG = '[data]\npaths = "data"\n'
WAIVER = '[[waive]]\ncheck = "non-finite"\nreason = "The model masks it."\n'


@pytest.fixture
def project(pytester, rng, monkeypatch):
    x = rng.normal(size=(200, 30))
    np.save(pytester.mkdir("sound") / "x.npy", x)
    x[7, 3] = np.nan
    np.save(pytester.mkdir("data") / "x.npy", x)
    pytester.makefile(".toml", datacheck=CONFIG)
    # pytester would forget the modules that a run imports, and compiled ones load only once.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", lambda self: None)
    return pytester


def outcomes(project, *arguments):
    calls = project.inline_run(*arguments).getreports("pytest_runtest_logreport")
    return {
        call.nodeid: "xfailed" if hasattr(call, "wasxfail") else call.outcome
        for call in calls
        if call.when == "call"
    }


def test_one_test_for_each_check(project):
    found = outcomes(project, "--datacheck")

    assert list(found) == [f"datacheck.toml::{name}" for name in catalogue()]
    assert [name for name in found if found[name] == "failed"] == ["datacheck.toml::non-finite"]
    assert found["datacheck.toml::masked-values"] == "passed"
    assert found["datacheck.toml::phantom-rain"] == "skipped"


def test_what_a_red_build_shows(project):
    result = project.runpytest("--datacheck", "-rsf")

    result.stdout.fnmatch_lines(
        [
            "*_ non-finite _*",
            "*where*x.npy, record 7*",
            "*= datacheck =*",
            "datacheck.toml: 200 samples failed with 1 error*",
            "SKIPPED * datacheck.toml:1: no radar was declared",
            "FAILED datacheck.toml::non-finite - *data/x: 1 of*",
        ]
    )
    result.stdout.no_fnmatch_line("*collection.py*")


def test_nothing_is_collected_unasked(project):
    assert outcomes(project) == {}


@pytest.mark.parametrize(
    "choice", [["-k", "finite"], ["datacheck.toml::non-finite"], ["tests", "-k", "finite"]]
)
def test_choosing_checks(project, choice):
    project.mkdir("tests")

    assert outcomes(project, "--datacheck", *choice) == {"datacheck.toml::non-finite": "failed"}


def test_no_choice_passes_unread_data(project):
    (path := project.path / "data/x.npy").write_bytes(path.read_bytes()[:-999])

    assert outcomes(project, "--datacheck", "-k", "masked") == {
        "datacheck.toml::masked-values": "failed"
    }


def test_a_waived_check_is_an_expected_failure(project):
    project.makefile(".toml", datacheck=CONFIG + WAIVER)

    result = project.runpytest("--datacheck", "-rx")

    assert result.ret == 0
    result.stdout.fnmatch_lines(["XFAIL *non-finite - waived: The model masks it."])


def test_named_datasets_have_their_own_waivers(project):
    tables = [f'[datasets.{name}]\npaths = "data"\n' for name in ("old", "new")]
    own_waiver = WAIVER.replace("[[", "[[datasets.old.")
    (project.path / "datacheck.toml").unlink()
    text = "".join([*tables, own_waiver]).replace("[datasets", "[tool.datacheck.datasets")
    project.makepyprojecttoml(text)

    assert outcomes(project, "--datacheck", "-k", "finite") == {
        "pyproject.toml::old::non-finite": "xfailed",
        "pyproject.toml::new::non-finite": "failed",
    }


def test_a_crash_and_a_missing_path_are_failures(project, monkeypatch):
    project.makefile(".toml", sound='[data]\npaths = "sound"', gone='[data]\npaths = "gone"')
    assert "failed" not in outcomes(project, "--datacheck-config=sound.toml").values()
    assert set(outcomes(project, "--datacheck-config=gone.toml").values()) == {"failed"}

    monkeypatch.setattr(non_finite, "judge", lambda scan: 1 / 0)
    assert outcomes(project, "--datacheck-config=sound.toml")["sound.toml::non-finite"] == "failed"


@pytest.mark.parametrize("config", ["", "[data]\nlable = 'y'"])
def test_a_config_that_names_nothing_is_a_usage_error(project, config):
    project.makefile(".toml", datacheck=config)

    result = project.runpytest("--datacheck")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: datacheck: *datacheck.toml*"])


def test_junit_keeps_text_from_the_data_as_text(project):
    name = "<b>\x1b[31m&"
    pd.DataFrame({name: [1.5, np.inf] * 9}).to_parquet(project.path / "odd.parquet")
    project.makefile(".toml", datacheck='[data]\npaths = "odd.parquet"')

    result = project.runpytest("--datacheck", "--junitxml=out.xml", "--color=no")

    [failure] = ElementTree.parse(project.path / "out.xml").iter("failure")
    assert r"<b>\x1b[31m&" in failure.text
    assert "\x1b" not in result.stdout.str()


def test_xdist_workers_share_one_scan(project):
    project.makeconftest(
        """
        from datacheck.scan.runner import Scan

        def counted(*arguments, scan=Scan.of):
            with open("scans", "a") as file:
                file.write("x")
            return scan(*arguments)

        Scan.of = counted
        """
    )

    result = project.runpytest_subprocess("--datacheck", "-n", "2", "-v")

    assert result.parseoutcomes()["failed"] == 1
    assert (project.path / "scans").read_text() == "x"
    assert all(f"[gw{worker}] [" in result.stdout.str() for worker in (0, 1))
    result.stdout.fnmatch_lines(["datacheck.toml: 200 samples failed with 1 error*"])


def test_an_idle_plugin_imports_nothing_heavy(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_modules(pytestconfig):
            assert pytestconfig.pluginmanager.has_plugin("datacheck")
            assert not {"numpy", "rich", "numba", "datacheck.options"} & sys.modules.keys()
        """
    )
    only_ours = ["--disable-plugin-autoload", "-p", "datacheck"]

    subprocess.run([sys.executable, "-m", "pytest", "-q", *only_ours], check=True)


def test_assert_clean(project):
    project.makepyfile(
        """
        def test_sound(datacheck):
            assert datacheck.assert_clean("sound").splits["data"].samples == 200

        def test_faulty(datacheck):
            datacheck.assert_clean("data")

        def test_gone(datacheck):
            datacheck.assert_clean("gone")
        """
    )

    result = project.runpytest()

    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["the audit failed with 1 error*", "Features", "*error non-finite*", "*::test_sound: 200 *"]
    )
    result.stdout.no_re_match_line(r".*datacheck/\w+(/\w+)?\.py.*")


def test_the_command_takes_one_named_dataset(project, command, monkeypatch):
    monkeypatch.chdir(project.path)
    project.makefile(".toml", datacheck='[datasets.a]\npaths="data"\n[datasets.b]\npaths="sound"')

    assert [command("audit", "--dataset", name)[0] for name in "abc"] == [1, 0, 2]
    assert "--dataset chooses among a, b" in command("audit")[2]
