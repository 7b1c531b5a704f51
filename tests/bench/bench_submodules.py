"""Benchmarks for creating and listing workspaces in a repository with submodules."""

from __future__ import annotations

import json
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench_comparison import Settings, create_comparison
from bench_environment import Environment, Sample, require_condition, wait_for_background_jobs
from bench_results import Result, build_timing_result
from bench_workspaces import CREATE_COMMANDS, refresh_indexes

SUBMODULE_PATHS = [f"modules/library{index}" for index in range(10)]
FILES_PER_SUBMODULE = 50
WORKSPACE_COUNT = 20
TOUCHED_WORKSPACE_COUNT = 2
# The remotes are local directories, which git refuses for submodules by default.
GIT_WITH_FILE_PROTOCOL = "git -c protocol.file.allow=always"


def add_submodules(environment: Environment) -> None:
    """Commits a submodule at each of `SUBMODULE_PATHS`, with copies of the repository's C files in one pack."""
    source_paths = environment.run_command("git ls-files *.c").splitlines()
    for index, submodule_path in enumerate(SUBMODULE_PATHS):
        remote_path = environment.home / submodule_path
        remote_path.mkdir(parents=True)
        for file_index in range(FILES_PER_SUBMODULE):
            source_path = source_paths[(index * FILES_PER_SUBMODULE + file_index) % len(source_paths)]
            shutil.copy(environment.repository_path / source_path, remote_path / f"file{file_index}.c")
        for command in ("git init -q -b main", "git add --all", "git commit -qm Import", "git gc -q"):
            environment.run_command(command, remote_path)
        quoted_path = shlex.quote(str(remote_path))
        environment.run_command(f"{GIT_WITH_FILE_PROTOCOL} submodule add -q {quoted_path} {submodule_path}")
    environment.run_command("git commit -qm Submodules")


def verify_submodules(environment: Environment, tool: str, worktree_path: Path) -> None:
    """Raises `BenchmarkError` unless each submodule of `worktree_path` is complete and at its recorded commit."""
    for submodule_path in SUBMODULE_PATHS:
        file_count = len(list((worktree_path / submodule_path).glob("*.c")))
        require_condition(file_count == FILES_PER_SUBMODULE, f"{tool} wrote {file_count} files in {submodule_path}")
    status = environment.run_command("git --no-optional-locks status --short", worktree_path)
    require_condition(not status, f"{tool} created worktree {worktree_path} with changes")


def time_inspan_create(environment: Environment, round_index: int) -> Sample:
    name = f"inspan{round_index}"
    sample = environment.time_with_background_jobs(CREATE_COMMANDS["inspan"].format(name))
    verify_submodules(environment, "inspan", environment.list_worktrees()[name])
    return sample


def time_worktrunk_create(environment: Environment, round_index: int) -> Sample:
    """Times worktrunk, followed by the `git submodule update` that its worktree needs."""
    name = f"worktrunk{round_index}"
    create_sample = environment.time_with_background_jobs(CREATE_COMMANDS["worktrunk"].format(name))
    worktree_path = environment.list_worktrees()[name]
    update_command = f"{GIT_WITH_FILE_PROTOCOL} submodule update -q --init --recursive"
    update_sample = environment.time_command(update_command, cwd=worktree_path)
    verify_submodules(environment, "worktrunk", worktree_path)
    return Sample(create_sample.wall_ms + update_sample.wall_ms, create_sample.cpu_ms + update_sample.cpu_ms)


def measure_create(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "small") as comparison:
        for environment in comparison.environments.values():
            add_submodules(environment)
            environment.time_with_background_jobs(CREATE_COMMANDS["inspan"].format("first"))
        samples = comparison.measure_interleaved(
            range(7 * settings.repeat_count), time_inspan_create, {"worktrunk": time_worktrunk_create}
        )
    operation = f"`workspace new`, warm, {len(SUBMODULE_PATHS)} submodules"
    yield build_timing_result("new-submodules", operation, samples, min_speedup=2)


def create_workspaces(environment: Environment) -> dict[str, Path]:
    """Creates workspaces w0, w1, ... and returns the worktrees. Every fifth has a new file in a submodule."""
    add_submodules(environment)
    for index in range(WORKSPACE_COUNT):
        environment.run_command(CREATE_COMMANDS["inspan"].format(f"w{index}"))
    worktrees = environment.list_worktrees()
    checkout_paths = [worktree / path for worktree in worktrees.values() for path in [".", *SUBMODULE_PATHS]]
    refresh_indexes(environment, *checkout_paths)
    for index in range(0, WORKSPACE_COUNT, 5):
        (worktrees[f"w{index}"] / SUBMODULE_PATHS[0] / "notes").write_text("to do\n")
    wait_for_background_jobs()
    return worktrees


def measure_list(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "small") as comparison:
        worktrees = {environment: create_workspaces(environment) for environment in comparison.environments.values()}

        def time_list(environment: Environment, _round_index: int) -> Sample:
            for index in range(TOUCHED_WORKSPACE_COUNT):
                (worktrees[environment][f"w{index}"] / SUBMODULE_PATHS[1] / "file0.c").touch()
            sample = environment.time_command("inspan workspace list --json")
            actual = {entry["name"]: entry["dirty"] for entry in json.loads(sample.stdout) if not entry["primary"]}
            expected = {f"w{index}": index % 5 == 0 for index in range(WORKSPACE_COUNT)}
            require_condition(actual == expected, "`workspace list` returned incorrect `name` or `dirty`")
            return sample

        def time_worktrunk_list(environment: Environment, _round_index: int) -> Sample:
            return environment.time_command("wt list --format json", expected_output=f"w{WORKSPACE_COUNT - 1}")

        samples = comparison.measure_interleaved(
            range(9 * settings.repeat_count), time_list, {"worktrunk": time_worktrunk_list}
        )
    operation = (
        f"`workspace list`, {WORKSPACE_COUNT} workspaces with {len(SUBMODULE_PATHS)} submodules, "
        f"{TOUCHED_WORKSPACE_COUNT} just written to"
    )
    yield build_timing_result("list-submodules", operation, samples, min_speedup=2)
