"""Read a schema file. pandera passes over keys that it does not know, so they are refused first."""

import inspect
import re
from collections.abc import Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from pandera.api.checks import Check

from datacheck.errors import UsageError, unknown
from datacheck.rules import VERSION

#: A column's keys that pandera has no place for. In Python they go in the column's `metadata`.
OWN_KEYS = ("shape", "max_missing")

_ABOUT = ("title", "description", "name", "checks")
_TOP = (*_ABOUT, "schema_type", "version", "api", "metadata")
_TABLE = (
    *(*_TOP, "columns", "index", "multiindex", "dtype", "coerce", "strict", "ordered", "unique"),
    *("report_duplicates", "unique_column_names", "add_missing_columns", "drop_invalid_rows"),
    "dataframe_library",
)
_GRID = (*_TOP, "dims", "ordered_dims", "sizes", "coords")
_VALUES = (*_ABOUT, "dtype", "nullable", "coerce")
_INDEX = (*_VALUES, "unique", "report_duplicates", "default", "drop_invalid_rows")
#: By schema_type: pandera's reader, and the keys that it takes.
_KINDS = {
    "dataframe": ("pandas_io", _TABLE),
    "polars_dataframe": ("polars_io", _TABLE),
    "dataset": ("xarray_io", (*_GRID, "data_vars", "strict", "strict_coords", "strict_attrs")),
    "data_array": ("xarray_io", (*_GRID, "dtype", "shape", "nullable", "coerce")),
}
_PARTS = {
    "columns": (*_INDEX, "required", "regex", *OWN_KEYS),
    "index": _INDEX,
    "data_vars": (*_VALUES, "required", "regex", "alias", "dims"),
    "coords": (*_VALUES, "dims"),
}
_SWITCHES = ("nullable", "coerce", "required", "regex", "ordered", "raise_warning", "ignore_na")
_CHECK_OPTIONS = (
    *("ignore_na", "raise_warning", "n_failure_cases", "groupby", "groups"),
    *("error", "name", "title", "description"),
)
_BOUNDS = ("value", "min_value", "max_value")
_ORDERINGS = ("less_than", "greater_than", "in_range", "between", "lt", "le", "gt", "ge")
_EXPONENT = re.compile(r"[-+]?[\d.]+[eE][-+]?\d+")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                raise UsageError(f"line {key.start_mark.line + 1} repeats the key {text!r}")
            seen.add(text)
        return super().construct_mapping(node, deep)


def read(file: Path) -> Any:
    try:
        return _schema_of(yaml.load(file.read_text("utf-8-sig"), _Loader))
    except OSError as error:
        raise UsageError(f"cannot read the schema {file}: {error.strerror}") from None
    except Exception as error:  # pandera's readers raise whatever a wrong value leads to.
        raise UsageError(f"{file}: {' '.join(str(error).split())}") from None


def _schema_of(content: Any) -> Any:
    kind = _mapping(content, "a schema").get("schema_type", "dataframe")
    if kind not in _KINDS:
        raise unknown("schema_type", str(kind), _KINDS)
    own = _mapping(content.get("metadata") or {}, "metadata").get("datacheck") or {}
    if (version := _mapping(own, "datacheck").get("version", VERSION)) != VERSION:
        raise UsageError(f"this release reads version {VERSION}, not {version!r}")
    reader, keys = _KINDS[kind]
    _require_keys(content, keys)
    _require_checks(content)
    extras = {}
    for section, known in _PARTS.items():
        for name, part in _named(content.get(section) or {}):
            try:
                _require_part(_mapping(part or {}, "it"), known)
            except UsageError as error:
                raise UsageError(f"in {name!r}, {error}") from None
            if section == "columns":
                extras[name] = {key: part[key] for key in OWN_KEYS if key in _mapping(part, name)}
    schema = import_module(f"pandera.io.{reader}").deserialize_schema(content)
    for name, metadata in extras.items():
        schema.columns[name].metadata = metadata
    return schema


def _named(parts: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(parts, list):
        return ((_mapping(part, "an entry").get("name"), part) for part in parts)
    return iter(_mapping(parts, "a list of columns").items())


def _require_part(part: dict[str, Any], known: Collection[str]) -> None:
    _require_keys(part, [*known, *_check_names()])
    flat = {key: value for key, value in part.items() if key not in known}
    if flat and part.get("checks") is not None:
        raise UsageError(f"pandera ignores {next(iter(flat))} beside `checks`: move it in there")
    _require_checks(part)
    for name, arguments in flat.items():
        _require_arguments(name, arguments, part.get("dtype"))


def _require_checks(part: dict[str, Any]) -> None:
    checks = part.get("checks") or []
    for name, entry in checks.items() if isinstance(checks, dict) else ((None, c) for c in checks):
        if isinstance(entry, dict):
            options = _mapping(entry.get("options", {}), "options")
            _require_keys(options, ("check_name", *_CHECK_OPTIONS))
            name = name or options.get("check_name")
            entry = {key: value for key, value in entry.items() if key != "options"}
        if name not in _check_names():
            raise unknown("check", str(name), _check_names())
        _require_arguments(name, entry, part.get("dtype"))


def _require_arguments(name: str, given: Any, dtype: object) -> None:
    arguments = given if isinstance(given, dict) else {"value": given}
    if name not in Check.REGISTERED_CUSTOM_CHECKS:
        taken = inspect.signature(getattr(Check, name)).parameters.keys() - {"args", "kwargs"}
        _require_keys(arguments, [*sorted(taken), "value", *_CHECK_OPTIONS])
        is_number = str(dtype).lower().startswith(("int", "uint", "float"))
        texts = [bound for bound in map(arguments.get, _BOUNDS) if isinstance(bound, str)]
        if dtype is None and name.startswith(_ORDERINGS):
            is_number = any(map(_EXPONENT.fullmatch, texts))
        if is_number and texts:
            raise UsageError(f"{name} needs a number; in YAML 1e6 is text, and 1.0e+6 is not")


def _require_keys(given: dict[str, Any], known: Collection[str]) -> None:
    for key, value in given.items():
        if key not in known:
            raise unknown("key", str(key), known)
        if key in _SWITCHES and not isinstance(value, bool):
            raise UsageError(f"{key} must be true or false, not {value!r}")


def _check_names() -> list[str]:
    own = [name for name, each in vars(Check).items() if isinstance(each, classmethod)]
    return [*own, *Check.REGISTERED_CUSTOM_CHECKS]


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"{what} must be a mapping of keys to values")
    return value
