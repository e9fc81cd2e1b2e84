"""The coverage table. An entry's code is a line of a kernel, and may use these names:

a, b             R x C tiles of the dtype under test, with every pair of its extreme values
u, v             likewise, but u's sums and v's products are the same in any order
small            likewise, of 2 and 3
s, t             scalars of the dtype
keep, order      R x C bools; and int32 positions, distinct in each row, of which some are out of range
x, transposed    arrays, of which x[i] holds a, and transposed[i] holds a.T
memory           an array for this entry alone to change, of which memory[i] begins as `holds`
m, n, rows       tw.span(0, R); tw.span(2, C), which overhangs the arrays; and m.index[:, None]
DTYPE, LOWEST, HIGHEST, and the functions of control.py

NumPy's code has the same names and those of meanings.py. Narrow floats come as float32, but for raw_a and raw_b.
Spans come as their positions, and `memory` as memory[i].
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import tilewright as tw
from catalog.dtypes import (
    ANY,
    ARITHMETIC,
    EXACT,
    FLOATS,
    INTEGERS,
    NUMBERS,
    PACKED_INTEGERS,
    REALS,
    STORED,
    floating,
    number,
    same,
    total,
)


@dataclass(frozen=True)
class Entry:
    code: str
    #: Any other dtype must be refused.
    takes: tuple[str, ...] = ARITHMETIC
    #: The result's dtype, or a rule for it. None if the code is a statement.
    gives: str | Callable[[str], str] | None = same
    #: Without this, the code itself, with NumPy for `tw`.
    numpy: str | None = None
    #: Part of the error. One for an 8-bit float or a packed type may instead say that it has no arithmetic.
    refusal: str = "only in casts"
    #: The error allowed in a float32 or float64, which may then also be flushed to zero.
    ulps: int = 0
    signs_zeros: bool = True
    holds: str = "a"

    @property
    def needs_an_array(self):
        return re.search(r"\b(x|transposed|memory)\b", self.code)


# docs/reference/numerics.md allows exp 5, to which a GPU adds 2.
ULPS = 8
FAST_ULPS = 1 << 14
FUNCTIONS = ("exp", "exp2", "log", "log2", "log1p", "sqrt", "rsqrt", "tanh", "sigmoid", "erf", "sin", "cos")
SUBTRACTING = {"takes": NUMBERS, "refusal": "bools cannot be subtracted"}
ON_BITS = {"takes": EXACT, "refusal": "takes integers and bools"}
AS_INTEGERS = {"takes": INTEGERS + PACKED_INTEGERS, "refusal": "integer"}
ON_INTEGERS = {"takes": INTEGERS, "refusal": "integer"}
EITHER_ZERO = {"signs_zeros": False}

OPERATORS = [
    Entry("a + b"),
    Entry("a - b", **SUBTRACTING),
    Entry("a * b"),
    Entry("-a", **SUBTRACTING),
    Entry("+a", ANY, numpy="a"),
    Entry("3 - a", gives=number),
    Entry("a * 0.1", REALS, floating, numpy="a.astype(floating(a.dtype.name)) * 0.1"),
    Entry("a / b", REALS, floating, numpy="real(a) / real(b)", ulps=4),
    Entry("a // b", gives=number, ulps=4),
    Entry("a % b", gives=number),
    Entry("a // 7", gives=number, ulps=4),
    Entry("divmod(a, 7)[1]", gives=number),
    Entry("tw.cdiv(a, b)", EXACT, number, refusal="takes integers"),
    Entry("a ** 3", gives=number, numpy="summed(a) ** 3", ulps=2),
    *(Entry(f"a {symbol} b", gives="bool") for symbol in ("<", "<=", "==", "!=", ">=", ">")),
    Entry("a >= HIGHEST", gives="bool"),
    *(Entry(code, **ON_BITS) for code in ("a & b", "a | b", "a ^ b", "~a")),
    *(Entry(code, gives=number, **ON_BITS) for code in ("a << b", "a >> b", "a >> 3")),
    Entry("tw.abs(a)"),
    Entry("tw.maximum(a, b)", **EITHER_ZERO),
    Entry("tw.minimum(a, b)", **EITHER_ZERO),
    Entry("tw.clip(a, v, b)", **EITHER_ZERO),
    *(
        Entry(f"tw.{name}(a)", REALS, numpy=f"np.{name}(a) if is_float(DTYPE) else a")
        for name in ("floor", "ceil", "rint")
    ),
    Entry("tw.isnan(a)", gives="bool"),
    Entry("s * t"),
    Entry("min(s, t)", numpy="np.minimum(s, t)", **EITHER_ZERO),
    Entry("max(s, t)", numpy="np.maximum(s, t)", **EITHER_ZERO),
]

ELEMENTARY = [
    *(
        Entry(f"tw.{name}(a)", REALS, floating, numpy=f"tw.{name}(real(a))", ulps=ULPS + 4 * (name == "sigmoid"))
        for name in FUNCTIONS
    ),
    Entry("a ** b", FLOATS, numpy="real(a) ** real(b)", refusal="exponent must be a compile-time", ulps=ULPS),
    Entry("a ** -2", FLOATS, numpy="real(a) ** -2", refusal="0 or more", ulps=ULPS),
    Entry("a ** 0.5", REALS, floating, numpy="np.sqrt(real(a))", ulps=ULPS),
    Entry("2 ** a", gives=number, numpy="np.exp2(real(a)) if is_float(DTYPE) else 1 << a", ulps=ULPS),
    Entry("tw.divide(a, small, 'fast')", REALS, floating, numpy="real(a) / real(small)", ulps=ULPS),
    *(
        Entry(f"tw.{name}(small, 'fast')", REALS, floating, numpy=f"tw.{name}(real(small))", ulps=FAST_ULPS)
        for name in FUNCTIONS
    ),
    Entry("tw.random.bits(a, b)", gives="uint32", numpy="bits(a, b)", **AS_INTEGERS),
    Entry("tw.random.uniform(a, b)", gives="float32", numpy="uniform(a, b)", **AS_INTEGERS),
    Entry("tw.random.normal(a, b)", gives="float32", numpy="normal(a, b)", ulps=ULPS, **AS_INTEGERS, **EITHER_ZERO),
    Entry(
        "tw.random.philox((a, b), (b, a, 1, 2))[3]",
        gives="uint32",
        numpy="words((a, b), (b, a, 1, 2))[3]",
        **AS_INTEGERS,
    ),
]

SPELLINGS = {getattr(tw, name).name: f"tw.{name}" for name in tw.__all__ if type(getattr(tw, name)) is type(tw.bool)}

CASTS = [
    *(
        Entry(f"a.astype({SPELLINGS[each]})", ANY, each, f"cast(raw_a, {each!r})")
        for each in (*STORED, "float4_e2m1fn")
    ),
    Entry("a.astype(tw.int(3)).astype(tw.int8)", ANY, "int8", "packed(a, -4, 3)"),
    Entry("a.astype(tw.uint(5)).astype(tw.int8)", ANY, "int8", "packed(a, 0, 31)"),
    Entry("float(s)", ANY, "float64"),
    Entry("int(s)", ANY, "int64", "cast(s, 'int64')"),
    Entry("bool(s)", ANY, "bool"),
    Entry("a.view(tw.bool)", ("bool",), numpy="a", refusal="cannot view"),
    *(
        Entry(f"x[i, m, :24].view({SPELLINGS[each]})", STORED[1:], each, f"raw_a[:, :24].view({each!r})", "cannot view")
        for each in STORED[1:]
    ),
]

REARRANGEMENTS = [
    Entry("tw.zeros((R, C), DTYPE)", ANY),
    Entry("tw.full((R, C), LOWEST, DTYPE)", ANY),
    Entry("tw.arange(-99, 300, 11, dtype=DTYPE)", ANY, numpy="cast(np.arange(-99, 300, 11), DTYPE)"),
    Entry("tw.where(keep, a, b)", ANY),
    Entry("tw.where(keep, HIGHEST, b)", ANY),
    Entry("tw.where(a, tw.inf, tw.nan)", ANY, "float32"),
    Entry("a.T", ANY),
    Entry("a[:, :35].reshape(R, 5, 7).transpose(2, 0, 1)", ANY),
    Entry("tw.broadcast_to(a[1], a.shape)", ANY),
    Entry("a[::-1, 30:3:-4]", ANY),
    Entry("a[None, ..., -1]", ANY),
    Entry("a[i % 3]", ANY),
    Entry("a[t]", numpy="take_along_axis(a, t.reshape(1, 1), 0)[0]", **AS_INTEGERS),
    Entry("a.at[1:, 3::5].set(s)", ANY, numpy="replaced(a, np.s_[1:, 3::5], s)"),
    Entry("tw.concatenate([a[:, 5:], b[:, :5]], 1)", ANY),
    Entry("tw.stack([a, b], 1)", ANY),
    Entry("tw.take_along_axis(a, order, 1)", ANY),
    Entry("tw.take_along_axis(order, b, 1)", gives="int32", **ON_INTEGERS),
]

CONTROL = [
    Entry("a if s < t else b"),
    Entry("(s and t) or u[0, 0]", ANY),
    Entry("not s", ANY, "bool"),
    Entry("swapped(a, b, i)", ANY),
    Entry("swapped(s, t, i)", ANY),
    Entry("searched(a, b, i)", ANY),
    Entry("tw.stack([a[k] for k in tw.unrolled(a.ndim)])", ANY, numpy="a[:2]"),
]

REDUCTIONS = [
    *(Entry(f"u.sum({axis})", ANY, total, **EITHER_ZERO) for axis in ("", "1")),
    Entry("u.sum(0, keepdims=True)", ANY, total, **EITHER_ZERO),
    Entry("v.prod(1)", ANY, total),
    *(Entry(code, **EITHER_ZERO) for code in ("a.max(1)", "a.min(1)", "a.max(0)", "a.min()")),
    *(Entry(code, gives="int64") for code in ("a.argmax(1)", "a.argmin(1)", "a.argmax(0)")),
    *(Entry(code, ANY, "bool") for code in ("a.any(1)", "a.all(1)")),
    Entry("tw.reduce(lambda p, q: tw.minimum(p, q), a, 1)", numpy="a.min(1)", **EITHER_ZERO),
    Entry("u.cumsum(1)", ANY, total, **EITHER_ZERO),
    Entry("v.cumprod(0)", ANY, total),
    Entry("tw.scan(tw.maximum, a, 1, True)", numpy="np.maximum.accumulate(a[:, ::-1], 1)[:, ::-1]", **EITHER_ZERO),
    Entry("tw.sort(a)"),
    Entry("tw.sort(a, 0, descending=True)"),
    Entry("tw.topk(a, 2)[0]"),
    Entry("tw.topk(a, 2)[1]", gives="int64"),
    Entry("tw.topk(a, 3, 0)[1]", gives="int64"),
    Entry("tw.histogram(a, 9)", EXACT + PACKED_INTEGERS, "int32", refusal="counts integers"),
]

PRODUCTS = [
    Entry("u @ v.T", STORED, total, "summed(u) @ summed(v).T", **EITHER_ZERO),
    Entry("tw.matmul(v.T, small, 'tf32')", STORED, total, "summed(v).T @ summed(small)", **EITHER_ZERO),
    Entry("u[:, None] @ v[..., None]", STORED, total, "summed(u)[:, None] @ summed(v)[..., None]", **EITHER_ZERO),
]

ACCESSES = [
    Entry(
        "x[i, tw.span(-1, R + 2), : C + 11]", STORED, numpy="read(a, np.arange(-1, R + 1)[:, None], np.arange(C + 11))"
    ),
    Entry("transposed[i, n, m]", STORED, numpy="read(a, rows, n).T"),
    Entry("tw.load(x, (i, m, n), HIGHEST, keep)", STORED, numpy="read(a, rows, n, HIGHEST, keep)"),
    Entry("tw.load(x, (i, m, tw.span(-3, C, 30)), t)", STORED, numpy="read(a, rows, n - 5, t, n - 5 < 30)"),
    Entry("tw.gather(x, (i, rows, order), LOWEST, keep)", STORED, numpy="read(a, rows, order, LOWEST, keep)"),
    Entry(
        "tw.load(x, (i, m, tw.span(n.start, n.size, n.stop - 9)), where=n.valid)",
        STORED,
        numpy="read(a, rows, n, 0, n < C - 7)",
    ),
    Entry("x[i, m, tw.span(t, C)]", numpy="read(a, rows, np.arange(C) + float(t))", **ON_INTEGERS),
    Entry("x[i, m, tw.span(0, C, t)]", numpy="a * (np.arange(C) < float(t))", **ON_INTEGERS),
    Entry("x[i, 1, b]", numpy="read(a, 1, b)", **ON_INTEGERS),
    Entry("memory[i, 1:9, : C + 11] = t", STORED, None, "write(memory, rows + 1, np.arange(C), t)"),
    Entry("tw.store(memory, (i, m, n), b, keep)", STORED, None, "write(memory, rows, n, b, keep)"),
    Entry("tw.scatter(memory, (i, rows, order), b, keep)", STORED, None, "write(memory, rows, order, b, keep)"),
]


def _atomics(name, ufunc, value, **rest):
    """With the old values, and without them on positions that repeat."""
    fetching, repeating = f"(i, m, n), {value}, keep", "(i, 1, order >> 3), v"
    return [
        Entry(f"tw.atomic_{name}(memory, {fetching})", numpy=f"write(memory, rows, n, {value}, keep, {ufunc})", **rest),
        Entry(
            f"tw.atomic_{name}(memory, {repeating})",
            gives=None,
            numpy=f"write(memory, 1, order >> 3, v, True, {ufunc})",
            holds="small",
            **rest,
        ),
    ]


ATOMICS = [
    # NVIDIA's atomic sum of float32 flushes subnormals, which beside `v` makes no difference.
    *_atomics("add", "np.add", "v"),
    *_atomics("max", "np.maximum", "b", **EITHER_ZERO),
    *_atomics("min", "np.minimum", "b", **EITHER_ZERO),
    *(
        entry
        for name in ("and", "or", "xor")
        for entry in _atomics(name, f"np.bitwise_{name}", "b", takes=EXACT, refusal="takes integers")
    ),
    Entry("tw.atomic_add(memory, (i, m, slice(C + 11)), v[0, 0])", gives=None, numpy="np.add(a, v[0, 0], out=memory)"),
    Entry("tw.atomic_add(memory, (i, m, n), b, scope='system')", numpy="write(memory, rows, n, b, True, np.add)"),
    Entry("tw.atomic_exchange(memory, (i, m, n), b, keep)", STORED, numpy="write(memory, rows, n, b, keep)"),
    Entry(
        "tw.atomic_compare_exchange(memory, (i, m, n - 2), b, v)",
        STORED,
        numpy="(write(memory, rows, n - 2, v, has_bits_of(raw_a, raw_b)), a)[1]",
    ),
]


def _on_scalars(entry):
    def rewritten(code):
        return code and re.sub(r"\b(raw_)?([ab])\b", lambda name: f"{name[0]}[2, 5]", code)

    return replace(
        entry, code=re.sub(r"\bb\b", "t", re.sub(r"\ba\b", "s", entry.code)), numpy=rewritten(entry.numpy or entry.code)
    )


#: A scalar is not compiled as a tile of one element is.
SCALARS = [
    _on_scalars(each)
    for each in OPERATORS + ELEMENTARY + CASTS
    if re.search(r"\ba\b", each.code) and "v, b" not in each.code
]

#: The entries of a group share a kernel.
GROUPS = {
    "operators": OPERATORS,
    "elementary": ELEMENTARY,
    "casts": CASTS,
    "rearrangements": REARRANGEMENTS + CONTROL,
    "reductions": REDUCTIONS,
    "products": PRODUCTS,
    "accesses": ACCESSES,
    "atomics": ATOMICS,
}
