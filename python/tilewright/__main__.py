"""`python -m tilewright cache` and `python -m tilewright check`."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import time
from pathlib import Path

from . import _runtime
from .check.probes import PROBES
from .check.report import check

_SECONDS_IN_A_DAY = 24 * 60 * 60


def _in_kibibytes(size: int) -> str:
    return f"{-(-size // 1024):,} KiB"


def _list_cache(directory: Path) -> None:
    entries = _runtime.list_cache()
    for name, target, size, last_used in entries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_used))
        print(f"{when}  {_in_kibibytes(size):>10}  {target:<8}  {name if name.isprintable() else repr(name)}")
    used, limit = sum(entry[2] for entry in entries), _runtime.cache_size_limit()
    print(f"{directory}: {len(entries)} compiled, {_in_kibibytes(used)} of {_in_kibibytes(limit)}")


def _clear_cache(directory: Path) -> None:
    compiled, tuned = len(_runtime.list_cache()), list(directory.glob(f"tuning/{'[0-9a-f]' * 32}.json"))
    _runtime.clear_cache()
    for result in tuned:
        result.unlink(missing_ok=True)
    print(f"{directory}: removed {compiled} compiled and {len(tuned)} tuned")


def _run_cache(arguments: argparse.Namespace) -> None:
    action = _list_cache if arguments.action == "list" else _clear_cache
    if not (directory := os.fsdecode(_runtime.cache_directory())):
        sys.exit("error: there is no home directory, and so no cache; set TILEWRIGHT_CACHE_DIR")
    try:
        action(Path(directory))
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")


def _run_check(arguments: argparse.Namespace) -> None:
    try:
        passed = check(arguments.only, arguments.gpu, arguments.simulate, arguments.time_limit)
    except KeyboardInterrupt:
        sys.exit("\nStopped, with no verdict.")
    sys.exit(0 if passed else 1)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text)) <= _SECONDS_IN_A_DAY:
            return seconds
    raise argparse.ArgumentTypeError(f"expected a number above 0 and up to {_SECONDS_IN_A_DAY}, but got {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tilewright")
    commands = parser.add_subparsers(required=True, dest="command")

    command = commands.add_parser("cache", help="the compiled kernels on disk")
    command.set_defaults(run=_run_cache)
    command.add_argument("action", choices=("list", "clear"), nargs="?", default="list")

    command = commands.add_parser("check", help="run kernels of each kind on the GPU, against the interpreter")
    command.set_defaults(run=_run_check)
    place = command.add_mutually_exclusive_group()
    place.add_argument("--gpu", type=int, default=0, metavar="N", help="which GPU, from 0; NVIDIA's come first")
    place.add_argument("--simulate", metavar="TARGET", help="run that target's code in the simulator instead")
    command.add_argument(
        "--only", nargs="+", choices=PROBES, default=list(PROBES), metavar="KERNEL", help="some of: %(choices)s"
    )
    command.add_argument(
        "--time-limit", type=_seconds, default=60, metavar="SECONDS", help="for each kernel; %(default)s by default"
    )

    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
