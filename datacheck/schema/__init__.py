"""Schemas in pandera's own format: infer one, apply one, or put datacheck's checks in one."""

from datacheck.schema.checks import check, valid_rows
from datacheck.schema.inference import infer
from datacheck.schema.text import Inferred

__all__ = ["Inferred", "check", "infer", "valid_rows"]
