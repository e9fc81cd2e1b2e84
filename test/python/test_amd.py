"""What the compiler makes for AMD's chips. The other files check results there, given `--device gfx942`."""

import re

import numpy as np
import pytest

import test_attention
import test_matmul
import tilewright as tw
from devices import Simulator
from test_targets import KERNELS, compiled

on_both = pytest.mark.parametrize("target", ["gfx942", "gfx950"])

RUNS = {
    "matmul, K-major B": lambda device: test_matmul.check(device, *test_matmul.operands(136, 256, 136)),
    "matmul, N-major B": lambda device: test_matmul.check(
        device, *map(np.ascontiguousarray, test_matmul.operands(136, 256, 136))
    ),
    "attention": lambda device: test_attention.check(device, *test_attention.inputs(1, 1, 128, 260, 128)),
    "causal attention": lambda device: test_attention.check(
        device, *test_attention.inputs(1, 1, 130, 260, 128), causal=True
    ),
}


@on_both
@pytest.mark.parametrize("name", KERNELS)
def test_the_examples_use_the_matrix_cores_and_no_scratch(name, target):
    result = compiled(name, target)
    assert "v_mfma_f32_16x16x" in result.asm
    assert re.findall(r"\.(?:private_segment_fixed_size|[sv]gpr_spill_count): +(\d+)", result.asm) == ["0"] * 3
    assert [remark for remark in result.remarks if "ld.lld" not in remark] == []


@on_both
@pytest.mark.parametrize("name", RUNS)
def test_the_examples_loops_have_no_bank_conflicts(name, target):
    with tw.count_bank_conflicts() as accesses:
        RUNS[name](Simulator(target))
    in_loops = [access for access in accesses if access.loop_depth > 0]
    assert any(access.bytes == 16 for access in in_loops)
    assert [access for access in in_loops if access.conflicts] == []
