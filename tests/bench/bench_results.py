"""Computes benchmark results from samples, and formats them as Markdown table rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from bench_comparison import BASELINE, CURRENT
from bench_environment import Sample, require_condition

# The columns between "Operation" and "Met".
PEER_COLUMNS = ["inspan", "CPU + background", "Peers (CPU + background)", "Ratio", "Target"]
BASELINE_COLUMNS = ["Current", "Baseline", "Current / baseline", "Samples", "Target"]
MAX_BASELINE_RATIO = 1.05


@dataclass
class Result:
    """One line of the table. `target_met` is `None` if the operation has no target."""

    row: str
    operation: str
    cells: list[str]
    target_met: bool | None = None
    failed: bool = False

    def __str__(self) -> str:
        status = "**not measured**" if self.failed else {True: "yes", False: "**no**", None: ""}[self.target_met]
        return "| " + " | ".join([self.row, self.operation, *self.cells, status]) + " |"


def format_header(columns: list[str]) -> str:
    titles = ["Row", "Operation", *columns, "Met"]
    return "| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|"


def format_duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.2f} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 20 else f"{milliseconds:.1f} ms"


def compute_median_wall_ms(samples: list[Sample]) -> float:
    return median(sample.wall_ms for sample in samples)


def format_cpu_time(samples: list[Sample]) -> str:
    """Formats the median foreground and background CPU times, omitting either if it is zero."""
    foreground_ms = median(sample.cpu_ms for sample in samples)
    background_ms = median(sample.background_cpu_ms for sample in samples)
    foreground_text = format_duration(foreground_ms) if foreground_ms else ""
    return foreground_text + (f" + {format_duration(background_ms)}" if background_ms else "")


def build_baseline_result(
    row: str, operation: str, values: dict[str, list[float]], format_value: Callable[[float], str]
) -> Result:
    """Compares the medians of the `CURRENT` and `BASELINE` entries of `values`, where lower is better."""
    current_median = median(values[CURRENT])
    baseline_median = median(values[BASELINE])
    require_condition(baseline_median > 0, f"{operation}: the baseline median is 0, so the ratio is undefined")
    ratio = current_median / baseline_median
    cells = [
        format_value(current_median),
        format_value(baseline_median),
        f"{ratio:.3f}",
        str(len(values[CURRENT])),
        f"{MAX_BASELINE_RATIO:g}",
    ]
    return Result(row, operation, cells, ratio <= MAX_BASELINE_RATIO)


def build_timing_result(
    row: str, operation: str, samples: dict[str, list[Sample]], *, min_speedup: float = 0, max_wall_ms: float = 0
) -> Result:
    """Builds the result for `samples`, which is keyed by candidate name.

    With a baseline, the target is `MAX_BASELINE_RATIO`. With peers, it is `min_speedup` over the fastest peer.
    Otherwise it is `max_wall_ms`. A target of 0 means none.
    """
    if BASELINE in samples:
        wall_times = {name: [sample.wall_ms for sample in series] for name, series in samples.items()}
        return build_baseline_result(row, operation, wall_times, lambda milliseconds: f"{milliseconds:.2f} ms")
    wall_ms = compute_median_wall_ms(samples[CURRENT])
    cells = [format_duration(wall_ms), format_cpu_time(samples[CURRENT])]
    peer_samples = {name: series for name, series in samples.items() if name != CURRENT}
    if not peer_samples:
        cells += ["", "", f"{max_wall_ms:g} ms" if max_wall_ms else ""]
        return Result(row, operation, cells, wall_ms <= max_wall_ms if max_wall_ms else None)
    speedup = min(map(compute_median_wall_ms, peer_samples.values())) / wall_ms
    peer_summary = "; ".join(
        f"{name} {format_duration(compute_median_wall_ms(series))} ({format_cpu_time(series)})"
        for name, series in peer_samples.items()
    )
    cells += [peer_summary, f"{speedup:.1f}x", f"{min_speedup:g}x" if min_speedup else ""]
    return Result(row, operation, cells, speedup >= min_speedup if min_speedup else None)
