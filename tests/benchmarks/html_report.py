"""How quick the HTML report is at 10,000 results: `python -m tests.benchmarks.html_report`. Needs both browsers."""

import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from pytest_lingtest.report.html import render_html
from tests.support.browsers import Browser, chromium, firefox
from tests.support.results import failed, passed, report_of, wrong_type

RESULTS, OPERATIONS, REPEATS = 10_000, 1_000, 5
# The milliseconds from `start` until the frame after the action has been drawn.
TIMED = """async () => {{
  const start = {start};
  {action};
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}}"""
TABS = ("coverage", "latency", "failures", "results")
ACTIONS = {
    **{f"{tab} tab": f"document.querySelector('#tabs a[href$={tab}]').click()" for tab in TABS},
    "first search": "search.value = 'case_99'; search.dispatchEvent(new Event('input'))",
    "next search": "search.value = 'case_999'; search.dispatchEvent(new Event('input'))",
}


def result(number: int):
    fields = {"case_id": f"case_{number}", "operation": f"GET /things{number % OPERATIONS}"}
    if number % 10:
        return passed(**fields)
    return failed(wrong_type(f"/field{number % 50}"), body={f"field{n}": "3" for n in range(50)}, **fields)


def measure(browser: Browser, file: Path) -> dict[str, float]:
    times = defaultdict(list)
    for _ in range(REPEATS):
        browser.open(file.as_uri(), 1200, 800)
        times["open"].append(browser.run(TIMED.format(start="0", action="")))  # 0 is the start of the navigation
        for name, action in ACTIONS.items():
            times[name].append(browser.run(TIMED.format(start="performance.now()", action=action)))
    return {name: median(measured) for name, measured in times.items()}


def main() -> None:
    operations = {f"GET /things{number}": ["200", "404"] for number in range(OPERATIONS)}
    report = report_of(*map(result, range(RESULTS)), operations=operations)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file, start = Path(folder, "report.html"), time.perf_counter()
        file.write_text(render_html(report), encoding="utf-8")
        written = f"{file.stat().st_size / 1e6:.1f} MB, written in {time.perf_counter() - start:.1f} s"
        print(f"{RESULTS:,} results, a tenth of them failed: {written}")
        for launch in (chromium(Path(folder)), firefox(Path(folder))):
            with launch as browser:
                print(type(browser).__name__)
                for name, milliseconds in measure(browser, file).items():
                    print(f"  {name:<14}{milliseconds:>6.0f} ms")
    print(f"load average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
