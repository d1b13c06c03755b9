"""A waiver lets a known finding through, for a written reason."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from datacheck.errors import UsageError
from datacheck.findings import Finding
from datacheck.options import name, one_of, option, parse_fields, share, whole


@dataclass(frozen=True, kw_only=True)
class Waiver:
    check: str = option(name)
    reason: str = option(name)
    feature: str | None = option(name)
    split: str | None = option(one_of("train", "val", "test", "data"))
    max_count: int | None = option(whole(0))
    max_share: float | None = option(share)

    @classmethod
    def parse_all(cls, given: Any) -> list[Waiver]:
        if not isinstance(given, list | tuple) or not all(isinstance(w, Mapping) for w in given):
            raise UsageError("waive must be a list of tables, each with a check and a reason")
        waivers = [cls(**parse_fields(cls, each, "waiver key")) for each in given]
        for waiver in waivers:
            if not waiver.check:
                raise UsageError("a waiver must name its check")
            if not (waiver.reason or "").strip():
                raise UsageError(f"the waiver for {waiver.check} needs a written reason")
        return waivers

    def covers(self, finding: Finding) -> bool:
        return (
            finding.check == self.check
            and self.feature in (None, finding.feature)
            and self.split in (None, finding.split)
            and (self.max_count is None or finding.count <= self.max_count)
            and (self.max_share is None or finding.count / max(1, finding.total) <= self.max_share)
        )


def waived(finding: Finding, waivers: Iterable[Waiver]) -> Finding:
    reason = next((waiver.reason for waiver in waivers if waiver.covers(finding)), None)
    return replace(finding, waived=reason)
