"""`python -m tilewright cache list` and `python -m tilewright cache clear`."""

from __future__ import annotations

import argparse
import os
import sys
import time
from pathlib import Path

from . import _runtime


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tilewright")
    cache = parser.add_subparsers(required=True, dest="command").add_parser(
        "cache", help="the compiled kernels on disk"
    )
    cache.add_argument("action", choices=("list", "clear"), nargs="?", default="list")
    action = _list_cache if parser.parse_args().action == "list" else _clear_cache
    if not (directory := os.fsdecode(_runtime.cache_directory())):
        sys.exit("error: there is no home directory, and so no cache; set TILEWRIGHT_CACHE_DIR")
    try:
        action(Path(directory))
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
