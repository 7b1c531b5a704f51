"""Benchmarks inspan against its peers or a baseline binary. Exits with status 1 if a row could not be measured.

Start it with tests/bench/run. Relative paths are resolved against the repository root.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bench_agents
import bench_forge
import bench_scale
import bench_submodules
import bench_workspaces
from bench_comparison import Settings
from bench_environment import PROJECT_ROOT, BenchmarkError
from bench_results import BASELINE_COLUMNS, PEER_COLUMNS, Result, format_header

PR_SET_CHILD_SUBREAPER = 36
PERFORMANCE_PAGE_PATH = PROJECT_ROOT / "docs/performance.md"
# Maps row names to the function that measures them. Rows that share a fixture are measured together.
SCENARIOS: dict[tuple[str, ...], Callable[[Settings], Iterator[Result]]] = {
    ("new-small", "remove-small"): partial(
        bench_workspaces.measure_lifecycle, size="small", round_count=7, min_warm_speedup=2, min_cold_speedup=0
    ),
    ("new-large", "remove-large"): partial(
        bench_workspaces.measure_lifecycle, size="large", round_count=2, min_warm_speedup=10, min_cold_speedup=1.2
    ),
    ("burst",): partial(bench_workspaces.measure_burst, row="burst", size="small", round_count=2),
    ("burst-large",): partial(bench_workspaces.measure_burst, row="burst-large", size="large", round_count=1),
    ("list", "path", "completion"): bench_workspaces.measure_queries,
    ("new-submodules",): bench_submodules.measure_create,
    ("list-submodules",): bench_submodules.measure_list,
    ("agent-list", "hook"): bench_agents.measure_list_and_hook,
    ("mail",): bench_agents.measure_mail,
    ("watchdog", "wake"): bench_agents.measure_watchdog,
    ("board",): bench_agents.measure_board,
    ("menu",): bench_agents.measure_menu,
    ("pr-list",): bench_forge.measure_list,
    ("scale",): bench_scale.measure_scale,
}
ALL_ROWS = [row for rows in SCENARIOS for row in rows]
OPT_IN_ROWS = ["burst-large", "scale"]


def measure_rows(settings: Settings, requested_rows: list[str]) -> Iterator[Result]:
    """Runs each scenario that has a row in `requested_rows`. If one fails, its unmeasured rows yield failed results."""
    for rows, run_scenario in SCENARIOS.items():
        selected_rows = [row for row in rows if row in requested_rows]
        if not selected_rows:
            continue
        pending_rows = list(selected_rows)
        try:
            for result in run_scenario(settings):
                pending_rows = [row for row in pending_rows if row != result.row]
                if result.row in selected_rows:
                    yield result
        except BenchmarkError as error:
            print(f"error: {error}", file=sys.stderr)
            empty_cells = [""] * len(BASELINE_COLUMNS if settings.baseline_path else PEER_COLUMNS)
            for row in pending_rows:
                yield Result(row, str(error).replace("|", "/"), empty_cells, failed=True)


def update_performance_page(results: list[Result]) -> None:
    """Writes `results` into the table in docs/performance.md. Rows that are not in `results` are unchanged."""
    header = format_header(PEER_COLUMNS)
    prefix, _, remainder = PERFORMANCE_PAGE_PATH.read_text().partition(header + "\n")
    old_table, _, suffix = ("\n" + remainder).partition("\n\n")
    table_lines = []
    for row in ALL_ROWS:
        old_lines = [line for line in old_table.splitlines() if line.startswith(f"| {row} |")]
        table_lines += [str(result) for result in results if result.row == row] or old_lines
    PERFORMANCE_PAGE_PATH.write_text(prefix + "\n".join([header, *table_lines]) + "\n\n" + suffix)


def exit_on_signal(signal_number: int, _frame: object) -> None:
    """Raises `SystemExit` so that cleanup runs, and ignores `signal_number` during that cleanup."""
    signal.signal(signal_number, signal.SIG_IGN)
    sys.exit(128 + signal_number)


def parse_executable_path(argument: str) -> Path:
    path = Path(argument).resolve()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file")
    return path


def parse_arguments() -> argparse.Namespace:
    # tests/bench/run matches full option names, so abbreviations are disabled.
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__, allow_abbrev=False)
    parser.add_argument("rows", nargs="*", help=f"{', '.join(ALL_ROWS)} (default: all but {' and '.join(OPT_IN_ROWS)})")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="write the results to docs/performance.md")
    mode.add_argument(
        "--baseline", type=parse_executable_path, metavar="PATH", help="measure this inspan binary instead of the peers"
    )
    parser.add_argument(
        "--inspan",
        type=parse_executable_path,
        default=str(PROJECT_ROOT / "target/release/inspan"),
        metavar="PATH",
        help="the inspan binary to measure (default: build one with scripts/build)",
    )
    parser.add_argument(
        "--repeat", type=int, metavar="COUNT", help="multiply the sample counts (default: 1, or 2 with --baseline)"
    )
    options = parser.parse_args()
    if unknown_rows := set(options.rows) - set(ALL_ROWS):
        parser.error(f"unknown row {', '.join(sorted(unknown_rows))}; expected one of {', '.join(ALL_ROWS)}")
    if options.repeat is not None and options.repeat < 1:
        parser.error(f"--repeat must be at least 1, got {options.repeat}")
    return options


def main() -> int:
    options = parse_arguments()
    # With an even count, each of the two binaries runs first equally often.
    repeat_count = options.repeat or (2 if options.baseline else 1)
    settings = Settings(options.inspan, options.baseline, repeat_count)
    signal.signal(signal.SIGTERM, exit_on_signal)
    signal.signal(signal.SIGINT, exit_on_signal)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    print(format_header(BASELINE_COLUMNS if options.baseline else PEER_COLUMNS), flush=True)
    results = []
    for result in measure_rows(settings, options.rows or [row for row in ALL_ROWS if row not in OPT_IN_ROWS]):
        print(result, flush=True)
        results.append(result)
    if options.write:
        update_performance_page(results)
    return int(any(result.failed for result in results))


if __name__ == "__main__":
    sys.exit(main())
