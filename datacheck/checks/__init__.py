"""One module per check: a scan in, findings out.

The module's name is the check's, and its docstring is the check's page. It has:

    RANK: int                                    its place among the checks; causes come first
    judge(scan: Scan) -> Iterable[Finding]       raises Skipped if the check does not apply
    measure(block: Block, plan: Plan) -> object  optional; `split.measured(name)` lists the results

A package adds a check by naming such a module in the entry point group `datacheck.checks`.
"""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType

from datacheck.errors import UsageError, unknown
from datacheck.plugins import modules_in


class Skipped(Exception):
    """The check does not apply or, if it is `required`, was asked for and cannot run."""

    def __init__(self, reason: str, *, required: bool = False) -> None:
        super().__init__(reason)
        self.required = required


@cache
def catalogue() -> dict[str, ModuleType]:
    own = {module.__name__.rpartition(".")[2]: module for module in modules_in(__name__)}
    checks = {name.replace("_", "-"): module for name, module in own.items() if name != "advice"}
    for entry in entry_points(group=__name__):
        try:
            checks.setdefault(entry.name, entry.load())
        except Exception as error:
            raise UsageError(f"the check {entry.name} cannot be loaded: {error!r}") from error
    return dict(sorted(checks.items(), key=lambda check: getattr(check[1], "RANK", 1000)))


def require_known(names: Iterable[str]) -> None:
    for name in names:
        if name not in catalogue():
            raise unknown("check", name, catalogue())
