"""Interleaves measurements of inspan with those of its peers or of a baseline binary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench_environment import Environment, create_environment

# Candidate names. A candidate is a measured program; any other name identifies a peer.
CURRENT = "inspan"
BASELINE = "baseline"

Measurement = TypeVar("Measurement")


@dataclass(frozen=True)
class Settings:
    inspan_path: Path
    baseline_path: Path | None
    repeat_count: int


@dataclass
class Comparison:
    """One environment for each inspan binary, keyed by candidate name. Peers share the `CURRENT` environment."""

    environments: dict[str, Environment]

    @property
    def includes_peers(self) -> bool:
        return BASELINE not in self.environments

    def measure_interleaved(
        self,
        round_indexes: range,
        measure_inspan: Callable[[Environment, int], Measurement],
        peers: Mapping[str, Callable[[Environment, int], Measurement]] | None = None,
    ) -> dict[str, list[Measurement]]:
        """Measures each candidate once per round, rotating the order by the round index.

        Each callback receives the candidate's environment and the round index. `peers` is ignored if there is a
        baseline. Returns the measurements by candidate name.
        """
        candidates = [(name, measure_inspan, environment) for name, environment in self.environments.items()]
        if peers and self.includes_peers:
            candidates += [(name, measure_peer, self.environments[CURRENT]) for name, measure_peer in peers.items()]
        measurements: dict[str, list[Measurement]] = {name: [] for name, _, _ in candidates}
        for round_index in round_indexes:
            offset = round_index % len(candidates)
            for name, measure_candidate, environment in candidates[offset:] + candidates[:offset]:
                measurements[name].append(measure_candidate(environment, round_index))
        return measurements


@contextmanager
def create_comparison(settings: Settings, repository_name: str) -> Iterator[Comparison]:
    """Creates an environment with a clone of `repository_name` for each inspan binary in `settings`."""
    binary_paths = {CURRENT: settings.inspan_path, BASELINE: settings.baseline_path}
    with ExitStack() as stack:
        yield Comparison(
            {
                name: stack.enter_context(create_environment(path, repository_name))
                for name, path in binary_paths.items()
                if path
            }
        )
