"""The figures as a Markdown table, with a column for each server."""

from collections.abc import Mapping


def markdown(columns: Mapping[str, dict], explore_seconds: int) -> str:
    """`columns` has each server's figures by step. A row that no server has is left out."""
    cells = [_cells(figures, explore_seconds) for figures in columns.values()]
    labels = max(cells, key=len)  # a server that failed has only the first rows
    lines = ["| | " + " | ".join(columns) + " |", "|---" * (len(columns) + 1) + "|"]
    lines += [f"| {label} | {' | '.join(str(column.get(label, '-')) for column in cells)} |" for label in labels]
    return "\n".join(lines)


def _cells(figures: dict, explore_seconds: int) -> dict[str, object]:
    operations = figures["cold"]["operations"]
    rows = [
        ("operations", "cold", lambda step: operations),
        ("2xx from the generated happy cases", "cold", lambda step: step["2xx"]),
        ("2xx after calibration, on a fresh server", "fresh", lambda step: step["2xx"]),
        ("requests an operation in that run", "fresh", lambda step: f"{step['requests'] / operations:.1f}"),
        ("verdicts that changed in a second, shuffled run", "shuffled", _changed),
        ("verdicts that changed under `pytest -n 2`, on a server that had data", "parallel", _changed),
        ("calibration: requests, seconds", "calibrate", lambda step: f"{step['requests']:,}, {step['seconds']:.0f}"),
        ("skipped: no valid request; unsafe", "fresh", _skipped),
        (f"5xx from all kinds and {explore_seconds} s of `explore`", "explore", lambda step: step["5xx"]),
        ("red happy cases after calibration, by first failed check", "fresh", _red),
        ("left behind on the fresh server", "fresh", _left_behind),
        ("left behind under `pytest -n 2`", "parallel", _left_behind),
        ("existing data lost under `pytest -n 2`", "parallel", _lost),
    ]
    return {label: cell(figures[step]) for label, step, cell in rows if step in figures}


def _changed(step: dict) -> int:
    return len(step["changed"])


def _skipped(step: dict) -> str:
    return f"{len(step['no_valid_request'])}; {len(step['unsafe'])}"


def _red(step: dict) -> str:
    checks = ", ".join(f"{count} `{check}`" for check, count in step["red"].items())
    return f"{sum(step['red'].values())}: {checks}" if checks else "0"


def _left_behind(step: dict) -> str:
    parts = [f"`{path}` {change:+}" for path, change in step["list_changes"].items()]
    if step["listed_leftovers"]:
        parts.append(f"listed as leftovers: {step['listed_leftovers']}")
    return ", ".join(parts) or "none"


def _lost(step: dict) -> str:
    return ", ".join(f"`{path}`" for path in step["seeds_lost"]) or "none"
