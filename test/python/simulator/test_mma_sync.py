"""mma.sync, with its fragments written out as the PTX ISA lists them."""

import numpy as np
import pytest

from .modules import BF16, Module

GROUP, PLACE = np.divmod(np.arange(32)[:, None], 4)
INDEX = np.arange(8)
A_FRAGMENT = GROUP + 8 * np.isin(INDEX, [2, 3, 6, 7]), 2 * PLACE + INDEX % 2 + 8 * (INDEX >= 4)
B_FRAGMENT = 2 * PLACE + INDEX[:4] % 2 + 8 * (INDEX[:4] >= 2), GROUP
C_FRAGMENT = GROUP + 8 * (INDEX[:4] >= 2), 2 * PLACE + INDEX[:4] % 2


@pytest.mark.parametrize(("dtype", "name", "pair"), [(np.float16, "f16", "vector<2xf16>"), (BF16, "bf16", "i32")])
def test_a_product(dtype, name, pair):
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-8, 8, shape).astype(np.float32) for shape in [(16, 16), (16, 8), (16, 8)])
    m, out = Module(), np.zeros((32, 4), np.float32)

    def registers(fragment, type):
        count, pointer = fragment.nbytes // 128, m.input(np.ascontiguousarray(fragment).view(np.int32))
        return ", ".join(str(m.load(pointer.at(m.thread * count + i)).cast("bitcast", type)) for i in range(count))

    sums = "!llvm.struct<(f32, f32, f32, f32)>"
    result = m.value(
        sums,
        f"nvvm.mma.sync A[{registers(a[A_FRAGMENT].astype(dtype), pair)}] "
        f"B[{registers(b[B_FRAGMENT].astype(dtype), pair)}] C[{registers(c[C_FRAGMENT], 'f32')}] "
        "{layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>,"
        f" multiplicandAPtxType = #nvvm.mma_type<{name}>, multiplicandBPtxType = #nvvm.mma_type<{name}>}}"
        f" : ({pair}, {pair}, f32) -> {sums}",
    )
    target = m.output(out)
    for i in range(4):
        m.store(target.at(m.thread * 4 + i), m.value("f32", f"llvm.extractvalue {result}[{i}] : {sums}"))
    m.run()
    np.testing.assert_array_equal(out, (a @ b + c)[C_FRAGMENT])
