"""Benchmarks for agents, mail, the board and the tmux menu. Every agent is tests/support/mock_agent.py."""

from __future__ import annotations

import json
import os
import pty
import select
import sqlite3
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from bench_comparison import CURRENT, Comparison, Settings, create_comparison
from bench_environment import BenchmarkError, Environment, Sample, require_condition, wait_until
from bench_results import Result, build_baseline_result, build_timing_result

CPU_SAMPLE_SECONDS = 20
# /proc reports CPU time in 10 ms ticks, so a ratio of two idle watchdogs needs a longer interval.
BASELINE_CPU_SAMPLE_SECONDS = 120
KEY_TIMEOUT_SECONDS = 10
CARD_COUNT = 10_000
HOOK_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")


def start_agents(environment: Environment, agent_count: int) -> None:
    """Starts agents a0, a1, ... in new workspaces, and waits until all are idle."""
    for index in range(agent_count):
        environment.run_command(f"inspan workspace new a{index} --agent mock --no-wait")

    def are_all_idle() -> bool:
        return [agent["state"] for agent in environment.run_json("inspan agent list --json")] == ["idle"] * agent_count

    wait_until(f"{agent_count} idle agents", are_all_idle, 0.5)


def read_launch_record(environment: Environment) -> Any:
    """Returns the arguments, environment variables and session id that mock agent a0 recorded at startup."""
    return json.loads((environment.home / "mock/a0.launch").read_text())


def require_count(description: str, actual: int, expected: int) -> None:
    require_condition(actual == expected, f"expected {expected} {description}, found {actual}")


def measure_list_and_hook(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "empty") as comparison, ExitStack() as stack:
        pane_ids: dict[Environment, dict[str, str]] = {}
        for environment in comparison.environments.values():
            start_agents(environment, 50)
            agents = environment.run_json("inspan agent list --json")
            pane_ids[environment] = {agent["name"]: agent["pane"] for agent in agents}
        peer_environment = comparison.environments[CURRENT]
        peer_worktrees = peer_environment.list_worktrees()

        def set_workmux_status(name: str, status: str) -> Sample:
            variables = {"TMUX_PANE": pane_ids[peer_environment][name]}
            command = f"workmux set-window-status {status}"
            return peer_environment.time_command(command, variables=variables, cwd=peer_worktrees[name])

        def time_list(command: str, environment: Environment, _round_index: int) -> Sample:
            sample = environment.time_command(command)
            missing_ids = [pane_id for pane_id in pane_ids[environment].values() if f'"{pane_id}"' not in sample.stdout]
            require_condition(not missing_ids, f"`{command}` omitted panes {missing_ids}")
            return sample

        if comparison.includes_peers:
            for name in pane_ids[peer_environment]:
                set_workmux_status(name, "done")
        samples = comparison.measure_interleaved(
            range(15 * settings.repeat_count),
            partial(time_list, "inspan agent list --json"),
            {"workmux": partial(time_list, "workmux status --json")},
        )
        yield build_timing_result("agent-list", "`agent list`, 50 agents", samples, min_speedup=20)

        launches = {environment: read_launch_record(environment) for environment in comparison.environments.values()}
        databases = {}
        for environment, launch in launches.items():
            database_path = Path(launch["env"]["INSPAN_PROJECT_STORE"]) / "project.db"
            databases[environment] = stack.enter_context(closing(sqlite3.connect(database_path)))

        def time_hook(environment: Environment, round_index: int) -> Sample:
            launch = launches[environment]
            event = HOOK_EVENTS[round_index % len(HOOK_EVENTS)]
            payload = json.dumps({"hook_event_name": event, "session_id": launch["session"], "prompt": "go"})
            old_version = databases[environment].execute("PRAGMA data_version").fetchone()
            sample = environment.time_command("inspan internal hook", payload, launch["env"])
            new_version = databases[environment].execute("PRAGMA data_version").fetchone()
            require_condition(new_version != old_version or "Tool" in event, f"hook {event} did not update project.db")
            return sample

        def time_mean_hook(environment: Environment, _round_index: int) -> Sample:
            """Averages the events of one turn. Their costs differ, so a median of single calls is unstable."""
            return Sample(mean(time_hook(environment, index).wall_ms for index in range(len(HOOK_EVENTS))))

        samples = comparison.measure_interleaved(
            range(40 * settings.repeat_count),
            time_hook if comparison.includes_peers else time_mean_hook,
            {"workmux": lambda _, round_index: set_workmux_status("a1", ("done", "working")[round_index % 2])},
        )
        if comparison.includes_peers:
            peer_environment.time_command("workmux status --json", expected_output="working")
        yield build_timing_result("hook", "a hook call", samples, min_speedup=10)


def read_cpu_seconds(pid: int) -> float:
    """Returns the user and system CPU time of process `pid` and its reaped children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def read_resident_megabytes(pid: int) -> float:
    page_count = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return page_count * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_cpu_utilization(pids: list[int], duration_seconds: int) -> dict[int, float]:
    """Returns the fraction of one core that each of `pids` uses during the same `duration_seconds`."""
    initial_seconds = {pid: read_cpu_seconds(pid) for pid in pids}
    time.sleep(duration_seconds)
    return {pid: (read_cpu_seconds(pid) - initial_seconds[pid]) / duration_seconds for pid in pids}


def measure_watchdog_resources(settings: Settings, comparison: Comparison) -> Iterator[Result]:
    cpu_operation = "the watchdog and its children, 100 idle agents"
    memory_operation = "its resident memory"
    watchdog_pids = {
        name: environment.run_json("inspan watchdog status --json")["pid"]
        for name, environment in comparison.environments.items()
    }
    time.sleep(10)  # the watchdog polls more frequently after an agent's state changes
    if comparison.includes_peers:
        watchdog_pid = watchdog_pids[CURRENT]
        tmux_pid = int(comparison.environments[CURRENT].variables["TMUX"].split(",")[1])
        utilization = measure_cpu_utilization([watchdog_pid, tmux_pid], CPU_SAMPLE_SECONDS * settings.repeat_count)
        cells = [f"{utilization[watchdog_pid]:.2%} of a core", f"and {utilization[tmux_pid]:.2%} in tmux", "", "", "1%"]
        yield Result("watchdog", cpu_operation, cells, utilization[watchdog_pid] <= 0.01)
        megabytes = read_resident_megabytes(watchdog_pid)
        yield Result("watchdog", memory_operation, [f"{megabytes:.1f} MB", "", "", "", "20 MB"], megabytes <= 20)
    else:
        duration_seconds = BASELINE_CPU_SAMPLE_SECONDS * settings.repeat_count
        utilization = measure_cpu_utilization(list(watchdog_pids.values()), duration_seconds)
        cpu_values = {name: [utilization[pid]] for name, pid in watchdog_pids.items()}
        yield build_baseline_result("watchdog", cpu_operation, cpu_values, "{:.3%} of a core".format)
        memory_values = {name: [read_resident_megabytes(pid)] for name, pid in watchdog_pids.items()}
        yield build_baseline_result("watchdog", memory_operation, memory_values, "{:.2f} MB".format)


def time_wake_up(environment: Environment, agent_index: int) -> Sample:
    """Times the interval from starting `mail send` until the idle recipient reads its first input byte."""
    name = f"a{agent_index}"
    input_log_path = environment.home / f"mock/{name}.bytes"
    require_condition(not input_log_path.exists(), f"agent {name} received input before `mail send`")
    time.sleep(0.3)  # lets the watchdog become idle
    start_time = time.perf_counter()
    environment.run_command(f"inspan mail send {name} hello")
    wait_until(f"agent {name} to receive input", input_log_path.exists, 0.001)
    sample = Sample((time.perf_counter() - start_time) * 1000)
    wait_until(f"agent {name} to receive the wake-up prompt", input_log_path.with_suffix(".prompts").exists)
    return sample


def measure_watchdog(settings: Settings) -> Iterator[Result]:
    agent_count = 100
    with create_comparison(settings, "empty") as comparison:
        for environment in comparison.environments.values():
            start_agents(environment, agent_count)
        yield from measure_watchdog_resources(settings, comparison)
        round_count = min(9 * settings.repeat_count, agent_count)  # each round needs an agent with no previous input
        samples = comparison.measure_interleaved(range(round_count), time_wake_up)
        operation = "from `mail send` to the first byte typed, 100 agents"
        yield build_timing_result("wake", operation, samples, max_wall_ms=100)


def measure_mail(settings: Settings) -> Iterator[Result]:
    round_count = 40 * settings.repeat_count
    with create_comparison(settings, "empty") as comparison:
        for environment in comparison.environments.values():
            start_agents(environment, 1)
            environment.run_command("inspan agent send a0 'UNTIL: never'")
        peer_environment = comparison.environments[CURRENT]
        if comparison.includes_peers:
            peer_environment.run_command("hcom start --as luna")

        def time_send(command: str, environment: Environment, round_index: int) -> Sample:
            return environment.time_command(f"{command} note-{round_index}")

        samples = comparison.measure_interleaved(
            range(round_count),
            partial(time_send, "inspan mail send a0"),
            {"hcom": partial(time_send, "hcom send --from bench @luna --")},
        )
        for environment in comparison.environments.values():
            require_count("inspan messages", len(environment.run_json("inspan mail inbox a0 --json")), round_count)
        if comparison.includes_peers:
            events = peer_environment.run_command(f"hcom events --last {100 * settings.repeat_count}")
            require_count("hcom messages", events.count("note-"), round_count)
        yield build_timing_result("mail", "`mail send`", samples, min_speedup=2)


def import_cards(environment: Environment, cards: list[dict[str, str]]) -> None:
    (environment.home / "cards").write_text("".join(json.dumps(card) + "\n" for card in cards))
    environment.run_command("inspan board import ../cards")


def write_taskwarrior_data(environment: Environment, titles: list[str]) -> None:
    """Writes Taskwarrior 2's data file directly, because `task import` takes quadratic time."""
    records = (
        f'[description:"{title}" entry:"1700000000" status:"pending" uuid:"{index:08x}-0000-4000-8000-{0:012}"]\n'
        for index, title in enumerate(titles)
    )
    (environment.home / ".task/pending.data").write_text("".join(records))


def measure_board(settings: Settings) -> Iterator[Result]:
    round_count = 15 * settings.repeat_count
    titles = [f"Card number {index}" for index in range(CARD_COUNT)]
    with create_comparison(settings, "empty") as comparison:
        card_ids = {}
        for environment in comparison.environments.values():
            import_cards(environment, [{"title": title, "status": "todo"} for title in titles])
            card_ids[environment] = [card["id"] for card in environment.run_json("inspan board list --json")]
        peer_environment = comparison.environments[CURRENT]
        if comparison.includes_peers:
            write_taskwarrior_data(peer_environment, titles)

        def time_list(command: str, environment: Environment, _round_index: int) -> Sample:
            return environment.time_command(command, expected_output=titles[-1])

        add_samples = comparison.measure_interleaved(
            range(round_count),
            lambda environment, index: environment.time_command(f"inspan board add New-{index}"),
            {"taskwarrior": lambda environment, index: environment.time_command(f"task add New-{index}")},
        )
        move_samples = comparison.measure_interleaved(
            range(round_count),
            lambda environment, index: environment.time_command(f"inspan board backlog {card_ids[environment][index]}"),
            {"taskwarrior": lambda environment, index: environment.time_command(f"task {index + 1} modify +backlog")},
        )
        list_samples = comparison.measure_interleaved(
            range(7 * settings.repeat_count),
            partial(time_list, "inspan board list --json"),
            {"taskwarrior": partial(time_list, "task export")},
        )
        for environment in comparison.environments.values():
            require_count("cards", len(environment.run_json("inspan board list --json")), CARD_COUNT + round_count)
            backlog_cards = environment.run_json("inspan board list --status backlog --json")
            require_count("backlog cards", len(backlog_cards), round_count)
        if comparison.includes_peers:
            require_count("tasks", int(peer_environment.run_command("task count")), CARD_COUNT + round_count)
            require_count("backlog tasks", int(peer_environment.run_command("task +backlog count")), round_count)
        yield build_timing_result("board", "`board add`, 10,000 cards", add_samples, min_speedup=2)
        yield build_timing_result("board", "moving a card", move_samples, min_speedup=2)
        yield build_timing_result("board", "`board list --json`, all cards", list_samples, min_speedup=5)


@contextmanager
def attach_client(environment: Environment) -> Iterator[int]:
    """Loads the plugin, attaches a tmux client on a pseudoterminal, and yields the master file descriptor."""
    environment.run_command("tmux set -s escape-time 0")
    environment.run_command("inspan plugin load")
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(master_fd, (50, 160))
    variables = {name: value for name, value in environment.variables.items() if name not in ("TMUX", "TMUX_PANE")}
    command = ["tmux", "attach", "-t", "bench"]
    client = subprocess.Popen(command, env=variables, stdin=slave_fd, stdout=slave_fd, start_new_session=True)
    try:
        wait_until("the tmux client to attach", lambda: environment.run_command("tmux list-clients"))
        yield master_fd
    finally:
        client.kill()
        client.wait()


def send_keys(master_fd: int, keys: bytes, expected_output: bytes = b"") -> Sample:
    """Discards pending terminal output, writes `keys`, and times the interval until `expected_output` is read."""
    while select.select([master_fd], [], [], 0.2)[0]:
        os.read(master_fd, 1 << 16)
    output = b""
    start_time = time.perf_counter()
    os.write(master_fd, keys)
    while expected_output not in output:
        if time.perf_counter() - start_time >= KEY_TIMEOUT_SECONDS:
            raise BenchmarkError(f"key {keys!r} did not produce {expected_output!r} within {KEY_TIMEOUT_SECONDS} s")
        if select.select([master_fd], [], [], 1)[0]:
            output += os.read(master_fd, 1 << 16)
    return Sample((time.perf_counter() - start_time) * 1000)


def measure_key_bindings(
    comparison: Comparison, round_count: int, expected_outputs: dict[str, bytes]
) -> dict[str, dict[str, list[Sample]]]:
    """Times each plugin key in `expected_outputs`. Returns the samples by key, then by candidate name."""
    with ExitStack() as stack:
        master_fds = {
            environment: stack.enter_context(attach_client(environment))
            for environment in comparison.environments.values()
        }

        def time_key(key: str, environment: Environment, _round_index: int) -> Sample:
            master_fd = master_fds[environment]
            send_keys(master_fd, b"\x02a")
            sample = send_keys(master_fd, key.encode(), expected_outputs[key])
            send_keys(master_fd, b"\x03")
            send_keys(master_fd, b"q")  # closes the pager, if the key opened one
            return sample

        return {
            key: comparison.measure_interleaved(range(round_count), partial(time_key, key)) for key in expected_outputs
        }


def measure_menu(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "empty") as comparison:
        samples = measure_key_bindings(comparison, 9 * settings.repeat_count, {"?": b"Switch workspace"})
    yield build_timing_result("menu", "a key binding's menu", samples["?"], max_wall_ms=50)
