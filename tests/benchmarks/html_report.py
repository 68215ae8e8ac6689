"""How quick the HTML report is at 10,000 results: `python -m tests.benchmarks.html_report`. Needs Chromium on PATH."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from pytest_lingtest.report.html import render_html
from tests.support.results import failed, passed, report_of, wrong_type

RESULTS, OPERATIONS, REPEATS = 10_000, 1_000, 5
# Until the frame after the action has been drawn.
TIMED = """async () => {{
  const start = performance.now();
  {};
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}}"""
ACTIONS = {
    **{f"{tab} tab": f"show('{tab}')" for tab in ("coverage", "latency", "failures", "results")},
    "search": "search.value = 'case_99'; search.oninput()",
}


def result(number: int):
    fields = {"case_id": f"case_{number}", "operation": f"GET /things{number % OPERATIONS}"}
    if number % 10:
        return passed(**fields)
    return failed(wrong_type(f"/field{number % 50}"), body={f"field{n}": "3" for n in range(50)}, **fields)


def main() -> None:
    operations = {f"GET /things{number}": ["200", "404"] for number in range(OPERATIONS)}
    report = report_of(*map(result, range(RESULTS)), operations=operations)
    times: dict[str, list[float]] = {name: [] for name in ("write", "open", *ACTIONS)}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        file = Path(folder, "report.html")
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(REPEATS):
            start = time.perf_counter()
            file.write_text(render_html(report), encoding="utf-8")
            times["write"].append((time.perf_counter() - start) * 1000)
            page.goto(file.as_uri())
            times["open"].append(page.evaluate("performance.getEntriesByType('navigation')[0].duration"))
            for name, action in ACTIONS.items():
                times[name].append(page.evaluate(TIMED.format(action)))
        print(f"{RESULTS:,} results, a tenth of them failed: {file.stat().st_size / 1e6:.1f} MB")
    for name, measured in times.items():
        print(f"{name:<14}{median(measured):>6.0f} ms")


if __name__ == "__main__":
    main()
