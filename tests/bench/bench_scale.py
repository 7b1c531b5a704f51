"""Times the remaining commands at the usual record counts and at ten times those, in a repository with no files."""

from __future__ import annotations

import json
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from bench_agents import import_cards, measure_key_bindings, read_launch_record, start_agents
from bench_comparison import CURRENT, Settings, create_comparison
from bench_environment import Environment, Sample, wait_for_background_jobs
from bench_results import Result, build_timing_result, compute_median_wall_ms, format_duration
from bench_workspaces import create_workspaces, time_completion

ROUND_COUNT = 3
# Without a baseline, operations faster than this are summarized in one table line.
REPORT_THRESHOLD_MS = 100
# Run in order. `{n}` is the round number, and the text after `>` is the expected output.
# Most commands depend on the effects of earlier ones, and so verify them.
COMMANDS = """
status > idle
workspace new x{n}
workspace list > w9
workspace show x{n} > x{n}
workspace path x{n} > x{n}
workspace exec x{n} -- touch file{n}
workspace files x{n} > file{n}
workspace diff x{n} > file{n}
workspace commit x{n} -m Work
workspace sync x{n}
workspace conflicts
workspace rename x{n} y{n}
workspace shelve y{n} --yes
workspace restore y{n}
workspace merge y{n} --check true --yes
workspace clean --dry-run > y{n}
workspace remove y{n} --yes
workspace trash > y{n}
workspace undo y{n}
tab new y{n} --name extra -- sleep 600
tab list y{n} > extra
tab rename extra other -w y{n}
tab close other -w y{n} --yes
tab clean --yes
agent start y{n} --agent mock --name b{n} --no-wait
agent wait b{n} > idle
agent list > b{n}
agent send b{n} hello --wait > reply
agent reply b{n} > reply
agent capture b{n} > hello
agent explain b{n} > idle
agent usage > b{n}
agent queue b{n}
agent stop b{n}
agent resume b{n}
mail send human hello-{n}
mail inbox > hello-{n}
mail archive --all
mail log > hello-{n}
mail log --from a1 > a1
mail log --to human > hello-{n}
events > mail.sent
events --kind workspace > workspace.removed
board add New-{n} > CARD
board > Card
board list > New-{n}
board list --open > New-{n}
board search New-{n} > New-{n}
board show CARD-{n}0 > CARD-{n}0
board edit CARD-{n}0 --tag x
board todo CARD-{n}0 --force
board claim CARD-{n}0
board done CARD-{n}0 --force
board log CARD-{n}0 > done
board archive CARD-{n}0
board export > New-{n}
board dispatch --agent mock --check true --dry-run > New-{n}
board report
ports list > w9
project list > repo
env set MODE={n}
env list > MODE
script list
trust list
config get ports.base > 6200
watchdog status > running
watchdog journal
doctor > tmux
"""
COMPLETION_OUTPUTS = {
    "workspace path w": "w9",
    "agent send a": "a9",
    "board show CARD-": "CARD-",
    "workspace new x --base w": "w9",
}
KEY_OUTPUTS = {"?": b"Switch workspace", "s": b"a0", "i": b"idle: a", "b": b"Card", "e": b"mail.sent"}


def populate_project(environment: Environment, scale_factor: int) -> None:
    """Creates workspaces, agents, cards (10% open), archived messages and events in proportion to `scale_factor`."""
    create_workspaces(environment, 50 * scale_factor)
    start_agents(environment, 10 * scale_factor)
    card_indexes = range(10_000 * scale_factor)
    cards = [{"title": f"Card {index}", "status": "done" if index % 10 else "todo"} for index in card_indexes]
    import_cards(environment, cards)
    row_count = 100_000 * scale_factor
    series_cte = f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {row_count})"
    database_path = next(environment.home.glob(".local/state/inspan/projects/*/project.db"))
    with closing(sqlite3.connect(database_path)) as database:
        database.executescript(f"""
            {series_cte} INSERT INTO messages (id, sender, kind, urgent, sent_at, body)
                SELECT n, 'a' || (n % 10), 'message', 0, n, 'Message ' || n FROM series;
            INSERT INTO deliveries (message, recipient, announced_at, archived_at)
                SELECT id, 'a' || ((id + 1) % 10), sent_at, sent_at FROM messages;
            {series_cte} INSERT INTO events (at, kind, subject, detail)
                SELECT n, 'mail.sent', 'a1', 'to a2' FROM series;
            PRAGMA wal_checkpoint(TRUNCATE);
        """)


def time_command_template(template: str, environment: Environment, round_number: int) -> Sample:
    arguments, _, expected_output = template.format(n=round_number).partition(" > ")
    sample = environment.time_command(f"inspan {arguments}", expected_output=expected_output)
    wait_for_background_jobs()
    return sample


def time_last_word_completion(arguments: str, environment: Environment, _round_number: int) -> Sample:
    return time_completion(environment, arguments, len(arguments.split()), COMPLETION_OUTPUTS[arguments])


def time_hook(event: str, environment: Environment, _round_number: int) -> Sample:
    launch = read_launch_record(environment)
    payload = json.dumps({"hook_event_name": event, "session_id": launch["session"], "prompt": "Do a task"})
    return environment.time_command("inspan internal hook", payload, launch["env"])


def list_operations() -> dict[str, Callable[[Environment, int], Sample]]:
    """Returns the timing function of each command, completion and hook by its label, in execution order."""
    operations: dict[str, Callable[[Environment, int], Sample]] = {}
    for template in COMMANDS.strip().splitlines():
        operations[f"`{template.partition(' > ')[0].format(n='')}`"] = partial(time_command_template, template)
    for arguments in COMPLETION_OUTPUTS:
        operations[f"completing `{arguments}`"] = partial(time_last_word_completion, arguments)
    for event in ("UserPromptSubmit", "PreToolUse", "Stop"):
        operations[f"the {event} hook"] = partial(time_hook, event)
    return operations


def collect_samples(settings: Settings, scale_factor: int) -> dict[str, dict[str, list[Sample]]]:
    """Times every operation at `scale_factor`. Returns the samples by operation, then by candidate name."""
    round_count = ROUND_COUNT * settings.repeat_count
    samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    with create_comparison(settings, "empty") as comparison:
        for environment in comparison.environments.values():
            populate_project(environment, scale_factor)
        for round_number in range(1, round_count + 1):
            single_round = range(round_number, round_number + 1)
            for operation, time_operation in list_operations().items():
                for name, series in comparison.measure_interleaved(single_round, time_operation).items():
                    samples[operation][name] += series
        for key, key_samples in measure_key_bindings(comparison, round_count, KEY_OUTPUTS).items():
            samples[f"the key `{key}`"] = key_samples
    return samples


def measure_medians(settings: Settings, scale_factor: int) -> dict[str, float]:
    samples = collect_samples(settings, scale_factor)
    return {operation: compute_median_wall_ms(series[CURRENT]) for operation, series in samples.items()}


def measure_scale(settings: Settings) -> Iterator[Result]:
    """Compares the large project with the usual one, or with the baseline's large project if there is a baseline."""
    if settings.baseline_path:
        for operation, samples in collect_samples(settings, scale_factor=10).items():
            yield build_timing_result("scale", operation, samples)
        return
    usual_ms = measure_medians(settings, scale_factor=1)
    large_ms = measure_medians(settings, scale_factor=10)
    for operation, wall_ms in large_ms.items():
        print(f"{format_duration(usual_ms[operation]):>9} {format_duration(wall_ms):>9}  {operation}", file=sys.stderr)
    fast_operations = [operation for operation, wall_ms in large_ms.items() if wall_ms < REPORT_THRESHOLD_MS]
    labels = {operation: operation for operation in large_ms if operation not in fast_operations}
    labels[max(fast_operations, key=large_ms.__getitem__)] = f"the slowest of {len(fast_operations)} others"
    for operation, label in labels.items():
        usual_cell = f"at the usual size {format_duration(usual_ms[operation])}"
        yield Result("scale", label, [format_duration(large_ms[operation]), "", usual_cell, "", ""])
