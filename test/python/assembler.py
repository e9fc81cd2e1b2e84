"""What `ptxas -v` has to say about generated code. It exits with 0 even when the code will be slow."""

import re
import shutil
import subprocess

import pytest

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
needs_ptxas = pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")


def assert_no_complaint(compiled, directory):
    (directory / "kernel.ptx").write_text(compiled.asm)
    command = [PTXAS, "-v", f"-arch={compiled.target}", "kernel.ptx"]
    log = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, log
    assert not re.search("serializ|setmaxnreg|Performance Loss|is injected", log), log


def loop_around(ptx, instruction):
    """The shortest stretch from a label to a branch back to it that holds the last such instruction."""
    at = ptx.rindex(instruction)
    loops = [(ptx.index(f"{branch[1]}:"), branch.end()) for branch in re.finditer(r"bra(?:\.uni)?\s+([$\w]+);", ptx)]
    return min((ptx[start:end] for start, end in loops if start < at < end), key=len)
