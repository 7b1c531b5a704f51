"""Benchmarks for creating, removing and querying workspaces."""

from __future__ import annotations

import json
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench_comparison import Settings, create_comparison
from bench_environment import Environment, Sample, require_condition, wait_for_background_jobs
from bench_results import Result, build_timing_result

CREATE_COMMANDS = {
    "inspan": "inspan workspace new {}",
    "worktrunk": "wt switch --create --no-cd --no-hooks --yes {}",
    "workmux": "workmux add --background --no-pane-cmds {}",
}
REMOVE_COMMANDS = {
    "inspan": "inspan workspace remove --yes {}",
    "worktrunk": "wt remove --no-hooks --yes {}",
    "workmux": "workmux remove {}",
}
PEERS = ("worktrunk", "workmux")
WORKSPACE_COUNT = 50


@dataclass
class LifecycleSamples:
    create_warm: Sample
    create_cold: Sample
    remove_untouched: Sample
    remove_touched: Sample


def time_create(environment: Environment, tool: str, *names: str) -> Sample:
    """Times `tool` creating a workspace for each of `names`, then verifies its worktree and tmux window."""
    sample = environment.time_with_background_jobs(*(CREATE_COMMANDS[tool].format(name) for name in names))
    worktrees = environment.list_worktrees()
    windows = environment.run_command("tmux list-windows -a -F '#S #W'")
    for name in names:
        require_condition(name in worktrees, f"{tool} did not create worktree {name}")
        diff = environment.run_command("git -c diff.autoRefreshIndex=false diff main --name-only", worktrees[name])
        require_condition(not diff, f"{tool} created worktree {name} with files that differ from main")
        require_condition(tool == "worktrunk" or name in windows, f"{tool} did not open a tmux window for {name}")
    return sample


def time_remove(environment: Environment, tool: str, name: str) -> Sample:
    path = environment.list_worktrees()[name]
    sample = environment.time_with_background_jobs(REMOVE_COMMANDS[tool].format(name))
    is_removed = name not in environment.list_worktrees() and not path.exists()
    require_condition(is_removed, f"{tool} did not remove worktree {path}")
    return sample


def refresh_indexes(environment: Environment, *checkout_paths: Path) -> None:
    """Rewrites each git index in a later second than its files. Until then, `git status` reads every file."""
    time.sleep(1.01 - time.time() % 1)
    for checkout_path in checkout_paths:
        environment.run_command("git status --short", checkout_path)


def advance_base_branch(environment: Environment, file_count: int) -> None:
    """Commits a change to `file_count` C files on main."""
    for name in environment.run_command("git ls-files *.c").splitlines()[:file_count]:
        with (environment.repository_path / name).open("a") as file:
            file.write("\n")
    environment.run_command("git commit -qam Move")


def time_inspan_lifecycle(environment: Environment, round_index: int) -> LifecycleSamples:
    """Creates and removes a workspace without a spare checkout (cold), then another with one (warm)."""
    cold_name = f"cold{round_index}"
    warm_name = f"warm{round_index}"
    shutil.rmtree(environment.home / ".local/share/inspan/workspaces/repo/.spare", ignore_errors=True)
    create_cold = time_create(environment, "inspan", cold_name)
    remove_untouched = time_remove(environment, "inspan", cold_name)
    advance_base_branch(environment, file_count=20)
    create_warm = time_create(environment, "inspan", warm_name)
    refresh_indexes(environment, environment.list_worktrees()[warm_name])
    (environment.list_worktrees()[warm_name] / "Makefile").touch()
    remove_touched = time_remove(environment, "inspan", warm_name)
    environment.run_command(f"inspan workspace undo {warm_name}")
    restored_path = environment.list_worktrees()[warm_name] / "Makefile"
    require_condition(restored_path.exists(), f"`workspace undo` did not restore {restored_path}")
    return LifecycleSamples(create_warm, create_cold, remove_untouched, remove_touched)


def time_peer_lifecycle(tool: str, environment: Environment, round_index: int) -> LifecycleSamples:
    """Creates and removes one worktree. Peers have no caches, so each sample is used for both variants."""
    name = f"{tool}{round_index}"
    create_sample = time_create(environment, tool, name)
    refresh_indexes(environment, environment.list_worktrees()[name])
    remove_sample = time_remove(environment, tool, name)
    return LifecycleSamples(create_sample, create_sample, remove_sample, remove_sample)


def split_rounds(settings: Settings, round_count: int) -> list[range]:
    """Returns the round indexes of each repetition. Callers use new environments for each, to bound disk usage."""
    return [range(index * round_count, (index + 1) * round_count) for index in range(settings.repeat_count)]


def measure_lifecycle(
    settings: Settings, size: str, round_count: int, min_warm_speedup: float, min_cold_speedup: float
) -> Iterator[Result]:
    peers = {peer: partial(time_peer_lifecycle, peer) for peer in PEERS}
    rounds: dict[str, list[LifecycleSamples]] = defaultdict(list)
    for round_indexes in split_rounds(settings, round_count):
        with create_comparison(settings, size) as comparison:
            for name, series in comparison.measure_interleaved(round_indexes, time_inspan_lifecycle, peers).items():
                rounds[name] += series
    for verb, variant, field_name, min_speedup in (
        ("new", "warm", "create_warm", min_warm_speedup),
        ("new", "cold", "create_cold", min_cold_speedup),
        ("remove", "untouched", "remove_untouched", 2),
        ("remove", "a file touched", "remove_touched", 2),
    ):
        samples = {name: [getattr(entry, field_name) for entry in series] for name, series in rounds.items()}
        yield build_timing_result(f"{verb}-{size}", f"`workspace {verb}`, {variant}", samples, min_speedup=min_speedup)


def time_burst(tool: str, environment: Environment, round_index: int) -> Sample:
    return time_create(environment, tool, *(f"{tool}{round_index}-{index}" for index in range(10)))


def measure_burst(settings: Settings, row: str, size: str, round_count: int) -> Iterator[Result]:
    peers = {peer: partial(time_burst, peer) for peer in PEERS}
    time_inspan_burst = partial(time_burst, "inspan")
    samples: dict[str, list[Sample]] = defaultdict(list)
    for round_indexes in split_rounds(settings, round_count):
        with create_comparison(settings, size) as comparison:
            for environment in comparison.environments.values():
                time_create(environment, "inspan", "first")
            for name, series in comparison.measure_interleaved(round_indexes, time_inspan_burst, peers).items():
                samples[name] += series
    yield build_timing_result(row, f"ten `workspace new` back to back, {size}", samples)


def create_workspaces(environment: Environment, workspace_count: int) -> dict[str, Path]:
    """Creates workspaces w0, w1, ... and returns the worktrees. Odd ones have a commit; every fifth has a new file."""
    for index in range(workspace_count):
        environment.run_command(CREATE_COMMANDS["inspan"].format(f"w{index}"))
    worktrees = environment.list_worktrees()
    refresh_indexes(environment, *worktrees.values())
    for index in range(workspace_count):
        if index % 2:
            environment.run_command(f"git commit -q --allow-empty -m w{index}", worktrees[f"w{index}"])
        if index % 5 == 0:
            (worktrees[f"w{index}"] / "notes").write_text("to do\n")
    wait_for_background_jobs()
    return worktrees


def time_completion(environment: Environment, arguments: str, word_index: int, expected_output: str) -> Sample:
    """Times bash completion of word `word_index` in the command line `inspan <arguments>`."""
    variables = {"COMPLETE": "bash", "_CLAP_COMPLETE_INDEX": str(word_index), "_CLAP_IFS": "\n"}
    command = f"inspan -- inspan {arguments}"
    return environment.time_command(command, variables=variables, expected_output=expected_output)


def measure_queries(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "small") as comparison:
        worktrees = {
            environment: create_workspaces(environment, WORKSPACE_COUNT)
            for environment in comparison.environments.values()
        }

        def time_list(touched_count: int, environment: Environment, _round_index: int) -> Sample:
            for index in range(touched_count):
                (worktrees[environment][f"w{index}"] / "Makefile").touch()
            sample = environment.time_command("inspan workspace list --json")
            entries = [entry for entry in json.loads(sample.stdout) if not entry["primary"]]
            actual = {entry["name"]: (entry["dirty"], entry["ahead"]) for entry in entries}
            expected = {f"w{index}": (index % 5 == 0, index % 2) for index in range(WORKSPACE_COUNT)}
            require_condition(actual == expected, "`workspace list` returned incorrect `name`, `dirty` or `ahead`")
            return sample

        def time_peer_list(command: str, environment: Environment, _round_index: int) -> Sample:
            return environment.time_command(command, expected_output=f"w{WORKSPACE_COUNT - 1}")

        def time_path(command: str, environment: Environment, _round_index: int) -> Sample:
            return environment.time_command(f"{command} w25", expected_output=str(worktrees[environment]["w25"]))

        for touched_count, min_speedup in ((5, 3), (WORKSPACE_COUNT, 0)):
            samples = comparison.measure_interleaved(
                range(9 * settings.repeat_count),
                partial(time_list, touched_count),
                {
                    "worktrunk": partial(time_peer_list, "wt list --format json"),
                    "workmux": partial(time_peer_list, "workmux list --json"),
                },
            )
            operation = f"`workspace list`, {WORKSPACE_COUNT} workspaces, {touched_count} just written to"
            yield build_timing_result("list", operation, samples, min_speedup=min_speedup)
        samples = comparison.measure_interleaved(
            range(60 * settings.repeat_count),
            partial(time_path, "inspan workspace path"),
            {"workmux": partial(time_path, "workmux path")},
        )
        yield build_timing_result("path", "`workspace path`", samples, min_speedup=4)
        samples = comparison.measure_interleaved(
            range(40 * settings.repeat_count),
            lambda environment, _: time_completion(environment, "workspace path ''", 3, "w25"),
        )
        yield build_timing_result("completion", "completing a workspace's name", samples, max_wall_ms=10)
