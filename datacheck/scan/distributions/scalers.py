"""The traces that a scaler leaves in the statistics of the splits that it was fitted on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.distributions.lanes import Lanes

#: In standard errors. Data that is merely near the standard scale misses it by about one.
_EXACT, _CLEARLY_OFF, _LOG_CHANCE = 0.05, 10.0, np.log(1e-5)
_ROUNDING, _LEAST_EFFECT = 2e-6, 1e-4


@dataclass(frozen=True)
class Fitted:
    """The same lanes of several splits, taken together."""

    parts: list[Lanes]
    widths: Array  #: how many columns each lane stands for; 1 unless a vector is very wide

    def standard(self) -> Array:
        """Flags the lanes with mean 0 and deviation 1, if chance cannot explain so many."""
        # A balanced design of -1 and 1 is standard without any scaler.
        has_fractions = sum(part.records["fractions"] for part in self.parts) > 0
        errors = np.where(has_fractions, self._misses(), np.inf) * np.sqrt(self._count())
        flags = errors < _EXACT
        nearest = np.sort(errors[flags]).clip(1e-9)
        chances = np.log(
            nearest**2 * len(flags) * np.exp(1) / np.arange(1, len(nearest) + 1)
        ).cumsum()
        return np.asarray(flags & (chances.min(initial=0) < _LOG_CHANCE))

    def standard_only_together(self) -> Array:
        """Flags those of them that are not standard in the first part alone."""
        own = Fitted(self.parts[:1], self.widths)._misses()
        return self.standard() & (own > np.maximum(_LEAST_EFFECT, _CLEARLY_OFF * self._misses()))

    def spanning_only_together(self) -> Array:
        """Flags the lanes that span 0 or -1 to 1 together, and not in the first part alone."""
        first, ends = self.parts[0], np.array([p.records["ends"][:, :, 0] for p in self.parts])
        low, high = ends[..., 0].min(axis=0), -ends[..., 1].min(axis=0)
        may_span = (low >= -1 - _ROUNDING) & (high <= 1 + _ROUNDING) & ~_is_rounded(first)
        # An even grid, as np.linspace makes, has its mean in the very middle.
        may_span &= np.abs(2 * self._mean() - low - high) > _ROUNDING
        spans = may_span & (high >= 1 - _ROUNDING) & (abs(abs(low + 0.5) - 0.5) <= _ROUNDING)
        # A scaler mostly sends one sample to each end, and clipping sends many.
        counts = np.array([part.records["end_counts"][:, :, 0] for part in self.parts])
        is_single = ((counts * (ends == ends.min(axis=0))).sum(axis=0) == 1).all(axis=1)
        is_scaler = spans.sum() >= max(0.8 * may_span.sum(), 1 if is_single[spans].any() else 3)
        shortfalls = np.column_stack([first.low - low, high - first.high])
        # A sine or a sigmoid flattens as it nears its end, so its next value is there too.
        seconds = np.array([part.records["ends"][:, :, 1] for part in self.parts]).min(axis=0)
        is_crowded = seconds - ends.min(axis=0) < 10 * _ROUNDING
        is_short = ((shortfalls > _LEAST_EFFECT) & ~is_crowded).any(axis=1)
        return np.asarray(spans & is_short & is_scaler)

    def _count(self) -> Array:
        return np.maximum(2, sum(part.records["count"] for part in self.parts))

    def _mean(self) -> Array:
        return np.asarray(sum(p.records["count"] / self._count() * p.mean for p in self.parts))

    def _misses(self) -> Array:
        count, mean, widths = self._count(), self._mean(), self.widths
        squares = sum(
            part.records["squares"] + part.records["count"] * (part.mean - mean) ** 2
            for part in self.parts
        )
        # NumPy divides by the count, and pandas by one less. A constant column becomes zeros.
        variances = np.array([squares / count, squares / np.maximum(1, count - widths)])
        nearest = np.rint(variances * widths).clip(np.ceil(widths / 2), widths) / widths
        off = np.abs(variances - nearest).min(axis=0) / 2**0.5
        return np.asarray(np.nan_to_num(np.maximum(np.abs(mean), off), nan=np.inf))


def _is_rounded(lanes: Lanes) -> Array:
    """Rounded shares and 8-bit pixels reach 0 and 1 by themselves."""
    ends = lanes.records["ends"].reshape(len(lanes.records), -1)
    ends = np.where(np.abs(ends) <= 1, ends, 0)
    grids = (np.abs(ends * steps - np.rint(ends * steps)) for steps in (10_000, 255, 256))
    return np.asarray(np.any([off.max(axis=1) < 2e-3 for off in grids], axis=0))
