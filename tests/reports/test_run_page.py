import numpy as np
import pytest

from datacheck.reports import html
from datacheck.reports.html import run
from datacheck.training.evaluation.scores import Scores
from datacheck.training.evaluation.task import Task
from tests.reports.pages import Page

EPOCHS = [{"epoch": n, "loss": 1 / n, "val_loss": abs(n - 3) + 0.5} for n in range(1, 6)]


def page_of(report, record, history, metrics):
    return Page(html.render(report, run.render(record, history, metrics)))


@pytest.mark.parametrize(
    ("kind", "title"), [("binary", "Confident failures"), ("regression", "Largest errors")]
)
def test_curves_and_failures_stand_above_the_audit(table_report, kind, title):
    scores = Scores.of(Task(kind, (1,), ("<b>",), np.array([0.5]), np.array([0.1]), np.ones(1)))
    scores.add(np.array([[0.0], [1], [1]]), np.array([[0.999], [0.9], [0.95]]))
    metrics = scores.figures() | {"split": "val"}
    metrics["failures"][0]["where"] = "<i>.csv, record 7"

    page = page_of(table_report, {"status": "finished"}, {"epochs": {"adam": EPOCHS}}, metrics)

    order = ("best in epoch 3: 0.5", title, "<i>.csv, record 7", "0.999", "The audit failed")
    assert sorted(order, key=page.text.index) == list(order)
    assert len(page.paths("line val")[0].split()) == 2 * len(EPOCHS)


def test_a_run_that_ended_early_says_why(table_report):
    record = {"status": "stopped", "reason": "step 7: NaN in <dense>"}

    page = page_of(table_report, record, {"epochs": {"adam": EPOCHS[:1], "sgd": []}}, {})

    assert "The run was stoppedstep 7: NaN in <dense>" in page.text
    assert "Evaluation" not in page.text
