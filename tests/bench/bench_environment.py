"""A temporary HOME with a repository and a tmux server, in which commands are run and timed."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT_ROOT = Path(__file__).resolve().parents[2]
CACHE_DIRECTORY = Path(os.environ["BENCH_CACHE"])
WAIT_TIMEOUT_SECONDS = 180
# File contents by path, relative to HOME.
CONFIG_FILES = {
    ".gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n",
    ".config/workmux/config.yaml": "nerdfont: false\nauto_update_check: false\n",
    ".taskrc": "data.location=~/.task\nconfirmation=no\nverbose=nothing\n",
    ".config/inspan/config.toml": '[assistants.mock]\nextends = "claude"\ncommand = '
    + json.dumps([sys.executable, "-S", str(PROJECT_ROOT / "tests/support/mock_agent.py")]),
}


class BenchmarkError(Exception):
    """A command failed, timed out or produced an incorrect result."""


def require_condition(condition: object, message: str) -> None:
    if not condition:
        raise BenchmarkError(message)


def wait_until(description: str, condition: Callable[[], object], poll_interval: float = 0.05) -> None:
    """Calls `condition` every `poll_interval` seconds until it is true, or raises `BenchmarkError` on timeout."""
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() >= deadline:
            raise BenchmarkError(f"timed out after {WAIT_TIMEOUT_SECONDS} s waiting for {description}")
        time.sleep(poll_interval)


@dataclass
class Sample:
    wall_ms: float
    cpu_ms: float = 0
    background_cpu_ms: float = 0
    stdout: str = ""


def list_child_processes() -> dict[int, str]:
    """Returns each child's command line by PID. This process is a subreaper, so detached processes are included."""
    command_lines = {}
    for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        with contextlib.suppress(OSError):
            command_lines[int(pid)] = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
    return command_lines


def wait_for_background_jobs() -> float:
    """Reaps every child except tmux and the watchdog, and returns their total CPU time in milliseconds."""
    total_cpu_ms = 0.0

    def reap_jobs() -> bool:
        nonlocal total_cpu_ms
        job_pids = [
            pid
            for pid, command_line in list_child_processes().items()
            if not command_line.startswith("tmux") and "watchdog run" not in command_line
        ]
        for pid in job_pids:
            _, _, usage = os.wait4(pid, os.WNOHANG)
            total_cpu_ms += (usage.ru_utime + usage.ru_stime) * 1000
        return not job_pids

    wait_until("background jobs to exit", reap_jobs, 0.01)
    return total_cpu_ms


class Environment:
    """The state of one inspan binary. `repository_name` is "empty", or a repository that tests/bench/run caches."""

    def __init__(self, home: Path, inspan_path: Path, repository_name: str) -> None:
        self.home = home
        self.inspan_path = inspan_path
        self.repository_path = home / "repo"
        for directory in ("bin", "mock", "sockets", ".task"):
            (home / directory).mkdir()
        for name, content in CONFIG_FILES.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content)
        (home / "bin/inspan").symlink_to(inspan_path)
        for peer_path in [*CACHE_DIRECTORY.glob("tools/bin/*"), *CACHE_DIRECTORY.glob("python/bin/hcom")]:
            (home / "bin" / peer_path.name).symlink_to(peer_path)
        for name in ("git", "tmux", "task"):
            if program_path := shutil.which(name):
                (home / "bin" / name).symlink_to(program_path)
        self.variables = {
            "HOME": str(home),
            "PATH": f"{home}/bin:/usr/bin:/bin",
            "TMUX_TMPDIR": f"{home}/sockets",
            "MOCK_DIR": f"{home}/mock",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "WORKMUX_NO_UPDATE_CHECK": "1",
            "HCOM_DISABLE_UPDATE": "1",
        }
        self.repository_path.mkdir()
        if repository_name == "empty":
            self.run_command("git init -q -b main")
            self.run_command("git commit -q --allow-empty -m Start")
        else:
            source_path = CACHE_DIRECTORY / "repos" / repository_name
            self.run_command(f"git -c checkout.workers=0 clone -q {shlex.quote(str(source_path))} .")
            self.run_command("git remote remove origin")
        tmux_address = self.run_command("tmux new-session -d -s bench -P -F #{socket_path},#{pid},0").strip()
        self.variables |= {"TMUX": tmux_address, "TMUX_PANE": "%0"}
        self.run_command("inspan project add")

    def time_command(
        self,
        command: str,
        stdin: str = "",
        variables: dict[str, str] | None = None,
        cwd: Path | None = None,
        expected_output: str = "",
    ) -> Sample:
        """Times `command`. Raises `BenchmarkError` unless it succeeds and its stdout contains `expected_output`.

        Output is redirected to files, because a background job would inherit a pipe and keep it open.
        """
        argv = shlex.split(command)
        all_variables = self.variables | (variables or {})
        program_path = shutil.which(argv[0], path=self.variables["PATH"]) or argv[0]
        os.chdir(cwd or self.repository_path)
        with (
            tempfile.TemporaryFile() as stdin_file,
            tempfile.TemporaryFile() as stdout_file,
            tempfile.TemporaryFile() as stderr_file,
        ):
            os.pwrite(stdin_file.fileno(), stdin.encode(), 0)
            file_actions = [
                (os.POSIX_SPAWN_DUP2, file.fileno(), descriptor)
                for descriptor, file in enumerate((stdin_file, stdout_file, stderr_file))
            ]
            start_time = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(program_path, argv, all_variables, file_actions=file_actions), 0)
            wall_ms = (time.perf_counter() - start_time) * 1000
            stdout_file.seek(0)
            stderr_file.seek(0)
            stdout = stdout_file.read().decode(errors="replace")
            first_error_line = stderr_file.read().decode(errors="replace").strip().partition("\n")[0]
        description = f"`{command[:60]}`" + (f" ({self.inspan_path})" if argv[0] == "inspan" else "")
        exit_code = os.waitstatus_to_exitcode(status)
        require_condition(exit_code == 0, f"{description} exited with status {exit_code}: {first_error_line}")
        require_condition(expected_output in stdout, f"stdout of {description} does not contain `{expected_output}`")
        return Sample(wall_ms, (usage.ru_utime + usage.ru_stime) * 1000, stdout=stdout)

    def time_with_background_jobs(self, *commands: str) -> Sample:
        """Runs `commands` consecutively, then waits for their background jobs. The wall time excludes that wait."""
        samples = [self.time_command(command) for command in commands]
        wall_ms = sum(sample.wall_ms for sample in samples)
        return Sample(wall_ms, sum(sample.cpu_ms for sample in samples), wait_for_background_jobs())

    def run_command(self, command: str, cwd: Path | None = None) -> str:
        return self.time_command(command, cwd=cwd).stdout

    def run_json(self, command: str) -> Any:
        return json.loads(self.run_command(command))

    def list_worktrees(self) -> dict[str, Path]:
        """Returns the paths from `git worktree list`, keyed by the last component of the branch name."""
        output = self.run_command("git worktree list --porcelain")
        entries = [entry.splitlines() for entry in output.strip().split("\n\n")]
        return {entry[2].rpartition("/")[2]: Path(entry[0].removeprefix("worktree ")) for entry in entries}


@contextlib.contextmanager
def create_environment(inspan_path: Path, repository_name: str) -> Iterator[Environment]:
    """Yields an `Environment`. On exit, kills all descendants of this process and deletes the home directory."""
    home = Path(tempfile.mkdtemp(prefix="bench", dir="/tmp"))  # Unix socket paths have a length limit
    try:
        yield Environment(home, inspan_path, repository_name)
    finally:
        while child_processes := list_child_processes():  # killing a child reparents its children to this process
            for pid in child_processes:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        os.chdir("/")
        shutil.rmtree(home)
