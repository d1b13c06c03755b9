"""The evaluation's figures, against scikit-learn's."""

import numpy as np
import pytest
from rich.console import Console
from sklearn import metrics

from datacheck.training.evaluation import show
from datacheck.training.evaluation.scores import Scores
from datacheck.training.evaluation.task import Task


def figures_of(kind, mean, labels, predictions, weights=1.0, parts=7):
    width = len(mean)
    names = tuple(f"out {number}" for number in range(width))
    ones = np.ones(width)
    scores = Scores.of(Task(kind, (width,), names, np.array(mean), ones, ones * weights))
    for rows in np.array_split(np.arange(len(labels)), parts):
        scores.add(labels[rows], predictions[rows])
    return scores.figures()


def test_each_yes_or_no_has_its_own_confusion(rng):
    chances = rng.beta(0.3, 0.3, (500, 2)).clip(1e-4, 1 - 1e-4)
    labels = (rng.random((500, 2)) < 0.1 + 0.8 * chances).astype(float)

    figures = figures_of("binary", [0.4, 0.6], labels, chances)

    for row, truth, said in zip(
        figures["outputs"].values(), labels.T, chances.T >= 0.5, strict=True
    ):
        counts = [row[key] for key in ("correct_rejections", "false_alarms", "misses", "hits")]
        assert counts == metrics.confusion_matrix(truth, said).ravel().tolist()
        assert row["recall"] == metrics.recall_score(truth, said)
        assert row["specificity"] == metrics.recall_score(truth, said, pos_label=0)
        assert row["precision"] == metrics.precision_score(truth, said)
    loss = metrics.log_loss(labels.ravel(), chances.ravel())
    assert figures["model"]["log_loss"] == pytest.approx(loss)
    assert [row["baseline"]["recall"] for row in figures["outputs"].values()] == [0, 1]
    assert figures["outputs"]["out 0"]["baseline"]["precision"] is None


def test_firm_answers_are_below_2_and_above_98_in_a_hundred():
    chances = np.array([[0.0199, 0.02, 0.98, 0.9801, 0.001, 0.5]]).T
    labels = np.array([[1.0, 1, 0, 0, 1, 1]]).T

    figures = figures_of("binary", [0.5], labels, chances, parts=3)

    assert figures["histogram"]["wrong"] == [2, 1, *[0] * 8, 1, 1]
    assert figures["histogram"]["right"] == [*[0] * 6, 1, *[0] * 5]
    assert figures["failure_count"] == 3
    assert figures["failures"][0]["sample"] == 4
    assert {failure["sample"] for failure in figures["failures"]} == {0, 3, 4}


@pytest.mark.parametrize("kind", ["binary", "classes", "regression"])
def test_labels_that_never_vary_give_no_verdict(kind):
    labels = np.zeros(50, int) if kind == "classes" else np.zeros((50, 2))

    assert figures_of(kind, [0.5, 0.5], labels, np.full((50, 2), 0.4))["beats_baseline"] is None


def test_classes(rng):
    chances = rng.dirichlet([0.2] * 3, 500).clip(1e-4, 1)
    chances /= chances.sum(axis=1, keepdims=True)
    labels = np.where(rng.random(500) < 0.7, chances.argmax(axis=1), rng.integers(3, size=500))

    figures = figures_of("classes", [0.2, 0.5, 0.3], labels, chances)

    said = chances.argmax(axis=1)
    assert figures["confusion"] == metrics.confusion_matrix(labels, said).tolist()
    assert figures["model"]["log_loss"] == pytest.approx(metrics.log_loss(labels, chances))
    assert figures["baseline"]["accuracy"] == np.mean(labels == 1)
    assert figures["failure_count"] == np.sum((said != labels) & (chances.max(axis=1) > 0.98))


def test_numbers(rng):
    labels = rng.normal(size=(500, 1))
    answers = labels + rng.normal(0.1, 0.8, (500, 1))

    [row] = figures_of("regression", [0.3], labels, answers)["outputs"].values()

    assert row["rmse"] == pytest.approx(metrics.root_mean_squared_error(labels, answers))
    assert row["mae"] == pytest.approx(metrics.mean_absolute_error(labels, answers))
    assert row["r2"] == pytest.approx(metrics.r2_score(labels, answers))


def test_leaning_as_the_loss_weights_ask_costs_no_log_loss(rng):
    chances = rng.uniform(0.01, 0.6, (500, 1))
    labels = (rng.random((500, 1)) < chances).astype(float)

    even = figures_of("binary", [0.3], labels, chances)
    wary = figures_of("binary", [0.3], labels, 9 * chances / (1 + 8 * chances), weights=9)

    for who in ("model", "baseline"):
        assert wary[who]["log_loss"] == pytest.approx(even[who]["log_loss"])
    assert wary["outputs"]["out 0"]["recall"] > 0.9 > even["outputs"]["out 0"]["recall"]


@pytest.mark.parametrize("kind", ["binary", "classes", "regression"])
def test_the_figures_are_drawn_in_80_columns_and_names_stay_text(rng, kind):
    chances = rng.dirichlet([0.1] * 3, 300)
    labels = rng.integers(3, size=300) if kind == "classes" else rng.integers(2, size=(300, 3))
    figures = figures_of(kind, [0.3] * 3, labels, chances * (5 if kind == "regression" else 1))
    figures |= {"split": "test", "validation": figures}
    for failure in figures["failures"]:
        failure["where"] = "[bold]a.csv\x1b[2J"
    console = Console(width=80)

    with console.capture() as capture:
        console.print(show.renderable(figures))

    assert r"[bold]a.csv\x1b[2J" in capture.get()
    assert "…" not in capture.get()
