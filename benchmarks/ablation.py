"""What each of the compiler's decisions contributes: the speed that is left without it."""

from collections.abc import Callable
from functools import partial

from benchmarks import attention, matmul
from benchmarks.contest import OURS, Contender, Settings
from benchmarks.table import Case, Table

DEFAULTS, CHANGED = "Defaults", "With the option"

SCHEDULING = {
    "persistent": False,
    "reorder_items": False,
    "warp_specialize": False,
    "pipeline": False,
    "bulk_copy": False,
    "stages": 1,
}
ALGEBRA = {
    "fuse_reductions": False,
    "trim_loops": False,
    "simplify_arithmetic": False,
    "work_queue": False,
    "ping_pong": False,
    "exact": True,
}


def enter(workload: Callable[[Settings], dict[str, Contender]], change: Settings, settings: Settings):
    return {DEFAULTS: workload(settings)[OURS], CHANGED: workload({**settings, **change})[OURS]}


def _table(title: str, workload: Callable[[Settings], dict[str, Contender]], changes: Settings) -> Table:
    cases = [
        Case(f"`{name}={value}`", partial(enter, workload, {name: value}), in_mean=False)
        for name, value in changes.items()
    ]
    return Table(f"ablation, {title}", cases, DEFAULTS, (CHANGED,))


TABLES = [
    _table("matmul 4096x14336x4096", partial(matmul.enter, 4096, 14336, 4096, True), SCHEDULING),
    _table("matmul 8192x8192x512", partial(matmul.enter, 8192, 8192, 512, True), SCHEDULING),
    _table("causal attention, d=128, length 4096", partial(attention.enter, 4096, True), ALGEBRA | SCHEDULING),
]
