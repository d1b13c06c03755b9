"""The scoreboard's quick part: every recipe once, at its smallest size."""

from dataclasses import replace

import pytest

from benchmarks.scoreboard.board import RECIPES, deal, outcome, summary
from datacheck.checks import catalogue

#: At this size these may leave too faint a trace, or none: see docs/scoreboard.md.
KNOWN_MISSES = {
    *("shuffled classes", "shuffled number"),
    *("aliased swap of plain rows", "0-1 before the split"),
}
#: The first case of each recipe, and of each source as it is. Real files are too slow to load.
QUICK = {}
for each in deal(seed=0, draws=1, has_real=False):
    QUICK.setdefault((each.recipe.name, each.recipe.needs == "" and each.source.name), each)


@pytest.mark.parametrize("is_live", [False, True], ids=["stored", "live"])
def test_faults_are_caught_and_clean_data_passes(is_live):
    if is_live:
        pytest.importorskip("tensorflow")
    cases = [case for case in QUICK.values() if case.recipe.is_live == is_live]

    results = [(case, outcome(case, case.audit())) for case in cases]

    sound = [word for case, (word, _) in results if not case.recipe.check]
    wrong = {
        str(case): (word, reasons)
        for case, (word, reasons) in results
        if word in ("crashed", "false error")
        or (word in ("missed", "only warned") and case.recipe.name not in KNOWN_MISSES)
    }
    assert wrong == {}
    assert sound.count("false warning") <= 0.05 * len(sound)


def test_a_link_that_a_windows_summaries_lose_late_is_no_slip():
    name = "long memory, split and then windowed, size 8000, draw 0"
    [case] = [case for case in deal(seed=101, has_real=False) if str(case) == name]

    assert case.audit().findings == []


def test_the_full_board_has_every_check_that_needs_no_model_and_enough_clean_cases():
    unplanted = catalogue().keys() - {recipe.check for recipe in RECIPES}

    assert unplanted == {"invalid-labels", "output-loss-mismatch", "schema"}
    assert sum(not case.recipe.check for case in deal(seed=0, has_real=False)) >= 300


def test_the_board_counts_what_goes_wrong():
    case = next(case for case in QUICK.values() if case.recipe.name == "masked cells")
    report = case.audit()

    cases = [replace(case, recipe=replace(case.recipe, check=name)) for name in ("drift", None)]
    results = [(each, outcome(each, report)[0]) for each in (case, *cases)]

    assert [word for _, word in results] == ["caught", "missed", "false error"]
    assert "| Faults caught by the right check | 1 of 2 | 50.0% |" in summary(results)
    assert "| Clean cases with an error | 1 of 1 | 100.0% |" in summary(results)
