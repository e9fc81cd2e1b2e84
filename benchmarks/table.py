"""What a suite consists of, and how it is printed as Markdown."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.contest import OURS, Contender, Outcome, Settings

UNITS = {"TFLOP/s": 1e12, "GB/s": 1e9}


@dataclass(frozen=True)
class Case:
    name: str
    enter: Callable[[Settings], Mapping[str, Contender]]  # Pickled, to run in another process.
    in_mean: bool = True


@dataclass(frozen=True)
class Table:
    """Shows the peer's rate, and each challenger's as a multiple of it."""

    title: str
    cases: Sequence[Case]
    peer: str
    challengers: Sequence[str] = (OURS,)
    unit: str = "TFLOP/s"
    shows_errors: bool = False
    timeout: int = 45  # Seconds for one case, compilation included.


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _format(value: float | None, form: str) -> str:
    return "failed" if value is None else format(value, form)


def _ratio(outcome: Outcome, name: str, peer: str) -> float | None:
    return outcome.rates[name] / outcome.rates[peer] if {name, peer} <= outcome.rates.keys() else None


def print_table(table: Table, measure: Callable[[Case], Outcome]) -> bool:
    """Prints each row as soon as it is measured. Returns whether nothing failed."""
    with_errors = [table.peer, *table.challengers] if table.shows_errors else []
    headings = ["Case", f"{table.peer}, {table.unit}", *table.challengers, *(f"{name} error" for name in with_errors)]
    print(f"\n### {table.title}\n")
    _print_row(headings)
    _print_row("---" for _ in headings)

    averaged, failures = [], []
    for case in table.cases:
        outcome = measure(case)
        peer_rate = outcome.rates.get(table.peer)
        ratios = [_ratio(outcome, name, table.peer) for name in table.challengers]
        _print_row(
            [
                case.name,
                _format(peer_rate and peer_rate / UNITS[table.unit], ".0f"),
                *(_format(ratio, ".3f") for ratio in ratios),
                *(_format(outcome.errors.get(name), ".2e") for name in with_errors),
            ]
        )
        failures += [f"{case.name}: {failure}" for failure in outcome.failures]
        if case.in_mean:
            averaged.append(ratios)

    if len(averaged) > 1:
        means = [
            None if None in column else statistics.geometric_mean(column) for column in zip(*averaged, strict=True)
        ]
        _print_row(["**Geometric mean**", "", *(_format(mean, ".3f") for mean in means), *("" for _ in with_errors)])
    for failure in failures:
        print(f"\n```\n{failure[:1000]}\n```", flush=True)
    return not failures
