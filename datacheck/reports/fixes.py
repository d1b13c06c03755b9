"""Several fixes as one script, which says once what they share."""

import ast


def joined(fixes: list[str]) -> list[str]:
    """Their lines, without a comment, an import or an assignment that would change nothing."""
    script = "\n".join(fixes)
    idle, lines = _idle_lines(script) if len(fixes) > 1 else set(), list[str]()
    for number, line in enumerate(script.split("\n") if fixes else (), 1):
        if number not in idle and not (line.startswith("#") and line in lines):
            lines.append(line)
    return lines


def _idle_lines(script: str) -> set[int]:
    try:
        statements = ast.parse(script).body
    except (SyntaxError, ValueError):
        return set()
    idle: set[int] = set()
    standing: dict[str, set[str]] = {}  # Statements that still hold, and the names they rest on.
    for statement in statements:
        if (code := ast.dump(statement)) in standing:
            idle.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
            continue
        changed = _changed_by(statement)
        standing = {each: names for each, names in standing.items() if not names & changed}
        is_settled = isinstance(statement, ast.Assign) and not changed & _names(statement.value)
        if is_settled or isinstance(statement, ast.Import | ast.ImportFrom):
            standing[code] = _names(statement)
    return idle


def _changed_by(statement: ast.stmt) -> set[str]:
    """A call whose result is not kept may change whatever it names."""
    return {
        name
        for node in ast.walk(statement)
        if isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        for name in _names(node)
    }


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
