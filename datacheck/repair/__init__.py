"""Prepare, split, shuffle and clean data. The input is never written to."""

from datacheck.repair.staging import Staged, stage

__all__ = ["Staged", "stage"]
