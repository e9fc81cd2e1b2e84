"""Runs Python in a process of its own, with the package under test."""

import os
import subprocess
import sys
from pathlib import Path

import tilewright as tw
from builds import ROOT

SEARCHED = [Path(tw.__file__).parents[1], Path(__file__).parent, ROOT / "examples"]


def start_python(*arguments, **variables):
    """A variable that is None is unset."""
    merged = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, SEARCHED)), **variables}
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], env=environment, stdout=pipe, stderr=pipe, text=True
    )


def finish(process):
    """What it printed on both streams. It must succeed."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output, errors


def run_python(*arguments, **variables):
    return finish(start_python(*arguments, **variables))
