"""wgmma, on operands laid out by the PTX ISA's table of canonical layouts."""

import numpy as np
import pytest

from .modules import BF16, TYPES, Module, reports

B_START = 8192


def lay_out(memory, start, matrix, swizzle, mn_major):
    """Places an (MN, 16) matrix, and returns its descriptor's two byte offsets."""
    units = max(swizzle // 16, 1)
    if mn_major and swizzle:
        stride, leading = 8 * swizzle, 16 * swizzle
        mn_modes, k_modes = [(8 * units, 1), (99, leading // 2)], [(8, 8 * units), (2, stride // 2)]
    elif mn_major:
        leading, stride = 128, 256
        mn_modes, k_modes = [(8, 1), (99, stride // 2)], [(8, 8), (2, leading // 2)]
    else:
        leading, stride = (16, 8 * swizzle) if swizzle else (128, 256)
        mn_modes, k_modes = [(8, 8 * units), (99, stride // 2)], [(8, 1), (2, leading // 2)]

    def offset(index, modes):
        (size, inner), (_, outer) = modes
        return index % size * inner + index // size * outer

    mn, k = np.indices(matrix.shape)
    address = start + 2 * (offset(mn, mn_modes) + offset(k, k_modes))
    memory[(address ^ (address >> 7) % units << 4) // 2] = matrix
    return leading, stride


def fragments(matrix):
    """(register, thread), for the accumulators and for A."""
    i, t = np.indices((matrix.shape[1] // 2, 128))
    return matrix[t // 32 * 16 + t % 32 // 4 + i // 2 % 2 * 8, i // 4 * 8 + t % 4 * 2 + i % 2]


def multiply(columns=16, swizzle=128, a_form="K", b_form="K", dtype=BF16, accumulate=1, omit=""):
    rng = np.random.default_rng(columns)
    a, b = (rng.integers(-9, 9, (rows, 16)).astype(np.float32) for rows in (64, columns))
    c = rng.integers(-999, 999, (64, columns)).astype(np.float32)
    memory, element = np.zeros((B_START + 16 * 128 * (columns // 8)) // 2, dtype), TYPES[np.dtype(dtype).name]
    a_offsets = lay_out(memory, 0, a, swizzle, a_form == "MN")
    b_offsets = lay_out(memory, B_START, b, swizzle, b_form == "MN")

    m, out = Module(threads=128, shared=memory.nbytes), np.zeros((columns // 2, 128), np.float32)
    m.copy(m.input(memory).to("i64"), m.shared.to("i64"), memory.nbytes // 8, 128)
    if omit != "proxy fence":
        m.fence_proxy()
    if omit != "barrier":
        m.barrier()

    def registers(matrix):
        source = m.input(fragments(matrix))
        return [m.load(source.at(m.thread + 128 * i)) for i in range(matrix.shape[1] // 2)]

    accumulators = m.pin(registers(c))
    if omit == "fence of A":
        m.fence_wgmma()
    if a_form == "registers":
        values = registers(a)
        left = m.pin([m.pack(*values[i : i + 2], element) for i in range(0, 8, 2)])
    else:
        left = [m.descriptor(m.shared, swizzle, *a_offsets)]
    if not omit.startswith("fence"):
        m.fence_wgmma()
    flags = ", ".join(flag for flag, form in [("transposeA", a_form), ("transposeB", b_form)] if form == "MN")
    right = m.descriptor(m.shared.at(B_START), swizzle, *b_offsets)
    accumulators = m.wgmma(element, left, right, accumulators, accumulate, flags)
    accumulators = m.wgmma(element, left, right, accumulators, 1, flags)
    if omit != "commit":
        m.commit_wgmma()
    if omit != "wait":
        m.wait_wgmma(0)
    target = m.output(out)
    for i, value in enumerate(m.pin(accumulators)):
        m.store(target.at(m.thread + 128 * i), value)
    m.run()
    np.testing.assert_array_equal(out, fragments(2 * a @ b.T + accumulate * c))


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
@pytest.mark.parametrize(("a_form", "b_form"), [("K", "K"), ("MN", "MN"), ("registers", "MN"), ("MN", "K")])
def test_operand_layouts(swizzle, a_form, b_form):
    multiply(104, swizzle, a_form, b_form)


@pytest.mark.parametrize("columns", [8, 256])
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_a_first_step_ignores_the_accumulators(columns, dtype):
    multiply(columns, dtype=dtype, accumulate=0)


@pytest.mark.parametrize(
    ("omit", "message"),
    [
        ("proxy fence", "missing proxy fence.*store by.*wgmma by"),
        ("barrier", "MMA in flight"),
        ("fence", "missing wgmma fence.*the accumulators"),
        ("fence of A", "missing wgmma fence.*the registers of A"),
        ("commit", "accumulator in flight"),
        ("wait", "accumulator in flight"),
    ],
)
def test_an_omission(omit, message):
    with reports(message):
        multiply(a_form="registers", omit=omit)
