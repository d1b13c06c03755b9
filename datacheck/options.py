"""The audit's options: one table for the command line, the config file and Python."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Options:
    label: str | None = None
    group: str | None = None
    time: str | None = None
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    sample_dim: str | None = None
    radar: str | None = None
    station: tuple[float, float] | None = None
