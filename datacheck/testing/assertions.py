"""What the `datacheck` fixture offers. A failure shows its message, and no traceback."""

from collections.abc import Callable
from typing import Any

import pytest

from datacheck.auditing import audit
from datacheck.errors import NumericsError, UsageError
from datacheck.report import Report
from datacheck.testing.outcomes import summary_of
from datacheck.testing.preservation import damage_by
from datacheck.wording import printable


class Assertions:
    def __init__(self, note: Callable[[str], None], title: str) -> None:
        self._note, self._title = note, title

    def assert_clean(
        self, train: object = None, val: object = None, test: object = None, **options: Any
    ) -> Report:
        """Fail unless `datacheck.audit` passes, given the same arguments."""
        report: Report = _done(lambda: audit(train, val, test, **options))
        self._note(summary_of(report, self._title))
        if not report.passed:
            pytest.fail(f"the audit {printable(report.verdict)}\n\n{report!r}", pytrace=False)
        return report

    def assert_preserves_samples(self, function: Callable[..., Any], data: Any) -> None:
        """Fail unless the function, a shuffle or a split, keeps each sample whole and once."""
        if damage := _done(lambda: damage_by(function, data)):
            pytest.fail(damage, pytrace=False)

    def assert_trains(self, model: Any, data: Any, *, steps: int = 500, fall: float = 0.5) -> None:
        """Fail unless the compiled model can fit one batch under the guard.

        Within `steps`, the loss must fall by this share of where it began, and of what it is with
        the labels mixed up. The model is left as it was.
        """
        from datacheck.training.trial import failure_to_fit

        if failure := _done(lambda: failure_to_fit(model, data, steps, fall)):
            pytest.fail(failure, pytrace=False)


def _done(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except (UsageError, NumericsError) as error:
        problem = "\n".join(map(printable, str(error).split("\n")))
    pytest.fail(problem, pytrace=False)  # Outside the handler, or pytest would show its cause.
