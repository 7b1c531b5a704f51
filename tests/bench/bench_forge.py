"""Benchmarks `pr list` with the real gh, against the local GitHub server of the integration tests."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator

from bench_comparison import Settings, create_comparison
from bench_environment import CACHE_DIRECTORY, PROJECT_ROOT, Environment, Sample, require_condition
from bench_results import Result, build_timing_result

PULL_REQUEST_COUNT = 50
CHECKS = [{"name": f"job{index}", "conclusion": "SUCCESS"} for index in range(5)]
HOST = "github.test"
# The least that one call must ask for to print a row of `pr list`.
SINGLE_QUERY = (
    '{ repository(owner: "acme", name: "shop") { pullRequest(number: %d) { url state baseRefName reviewDecision '
    "commits(last: 1) { nodes { commit { statusCheckRollup { state } } } } } } }"
)


def start_server(environment: Environment) -> subprocess.Popen[str]:
    """Starts a server, and makes it the forge of `environment`. The server exits when its stdin is closed."""
    directory = environment.home / "forge"
    directory.mkdir()
    (directory / "state.json").write_text("{}")
    server = subprocess.Popen(
        [shutil.which("node") or "node", PROJECT_ROOT / "tests/integration/forge/github/server.mjs"],
        env=os.environ | {"NODE_PATH": str(CACHE_DIRECTORY / "node/node_modules")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert server.stdin and server.stdout
    print(directory, file=server.stdin, flush=True)
    socket_path = server.stdout.readline().strip()
    require_condition(socket_path, "the local GitHub server did not start")
    config_directory = environment.home / ".config/gh"
    config_directory.mkdir()
    (config_directory / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {socket_path}\n')
    (config_directory / "hosts.yml").write_text(f"{HOST}:\n  user: me\n  oauth_token: valid-token\n")
    (environment.home / "bin/gh").symlink_to(CACHE_DIRECTORY / "gh/bin/gh")
    environment.variables |= {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
    environment.run_command(f"git init -q --bare {directory}/acme/shop.git")
    environment.run_command(f"git config --global url.{directory}/.insteadOf https://{HOST}/")
    environment.run_command(f"git remote add origin https://{HOST}/acme/shop.git")
    environment.run_command("git push -q origin main")
    return server


def create_pull_requests(environment: Environment) -> None:
    """Creates `PULL_REQUEST_COUNT` workspaces, each with a pull request that has `CHECKS`."""
    for index in range(PULL_REQUEST_COUNT):
        path = environment.run_json(f"inspan workspace new w{index} --json")["path"]
        environment.run_command(f"git -C {shlex.quote(path)} commit -q --allow-empty -m Change")
        environment.run_command(f"inspan workspace push w{index} --pr")
    state_path = environment.home / "forge/state.json"
    state = json.loads(state_path.read_text())
    for pull_request in state["pullRequests"]:
        pull_request["checks"] = CHECKS
    state_path.write_text(json.dumps(state))


def time_inspan_list(environment: Environment, _round_index: int) -> Sample:
    sample = environment.time_command("inspan pr list --json")
    checks = [row["checks"] for row in json.loads(sample.stdout)]
    require_condition(checks == ["passed"] * PULL_REQUEST_COUNT, "`pr list` returned incorrect `checks`")
    return sample


def time_gh_calls(environment: Environment, _round_index: int) -> Sample:
    samples = [
        environment.time_command(
            f"gh api --hostname {HOST} graphql -f {shlex.quote('query=' + SINGLE_QUERY % number)}",
            expected_output="SUCCESS",
        )
        for number in range(1, PULL_REQUEST_COUNT + 1)
    ]
    return Sample(sum(sample.wall_ms for sample in samples), sum(sample.cpu_ms for sample in samples))


def measure_list(settings: Settings) -> Iterator[Result]:
    with create_comparison(settings, "empty") as comparison:
        servers = [start_server(environment) for environment in comparison.environments.values()]
        for environment in comparison.environments.values():
            create_pull_requests(environment)
        samples = comparison.measure_interleaved(
            range(3 * settings.repeat_count), time_inspan_list, {"one `gh` call each": time_gh_calls}
        )
        for server in servers:
            server.communicate()
    operation = f"`pr list`, {PULL_REQUEST_COUNT} pull requests on a local GitHub server"
    yield build_timing_result("pr-list", operation, samples, min_speedup=5)
