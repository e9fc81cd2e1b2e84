"""Memory-bound kernels, by the bytes that they must read and write."""

from functools import partial

import torch
from torch.nn import functional

from benchmarks.contest import OURS, Contender, Settings, bind, draw, tuned
from benchmarks.table import Case, Table
from examples.kernels import softmax
from tilewright import ops
from tilewright.ops import gating, norm_gradients, norms, probabilities, rotary
from tilewright.ops.rows import ITEM_ELEMENTS

ELEMENTS = 2**27
EPS = 1e-6


def draw_rows(width: int) -> torch.Tensor:
    return draw(ELEMENTS // width, width)


def beside_a_copy(x: torch.Tensor, expected: torch.Tensor, runs: dict, arrays: int = 2) -> dict[str, Contender]:
    """Each of `runs` moves that many arrays like `x`."""
    copy = Contender(partial(torch.empty_like(x).copy_, x), x.float(), 2 * x.nbytes)
    return {"Copy": copy} | {name: Contender(run, expected, arrays * x.nbytes) for name, run in runs.items()}


def enter_example_softmax(width: int, settings: Settings) -> dict[str, Contender]:
    x = draw_rows(width)
    ours = bind(softmax, settings, x, torch.empty_like(x), WIDTH=width, ROWS=max(1, ITEM_ELEMENTS // width))
    return beside_a_copy(x, x.float().softmax(1), {OURS: ours, "PyTorch": partial(torch.softmax, x, 1)})


def enter_softmax(width: int, settings: Settings) -> dict[str, Contender]:
    x = draw_rows(width)
    ours = tuned(partial(ops.softmax, x), probabilities, "softmax_kernel", settings)
    return beside_a_copy(x, x.float().softmax(1), {OURS: ours, "PyTorch": partial(torch.softmax, x, 1)})


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, weight.shape, weight, EPS)


def enter_rms_norm(width: int, settings: Settings) -> dict[str, Contender]:
    x, weight = draw_rows(width), draw(width)
    ours = tuned(partial(ops.rms_norm, x, weight, eps=EPS), norms, "normalize", settings)
    return beside_a_copy(x, rms_norm(x.float(), weight.float()), {OURS: ours, "PyTorch": partial(rms_norm, x, weight)})


def enter_layer_norm(width: int, settings: Settings) -> dict[str, Contender]:
    x, residual, weight, bias = draw_rows(width), draw_rows(width), draw(width), draw(width)
    ours = tuned(lambda: ops.layer_norm(x, weight, bias, residual=residual, eps=EPS)[0], norms, "normalize", settings)
    expected = functional.layer_norm((x + residual).float(), weight.shape, weight.float(), bias.float(), EPS)
    return beside_a_copy(x, expected, {OURS: ours}, arrays=4)


def enter_rms_norm_backward(width: int, settings: Settings) -> dict[str, Contender]:
    x, dy, weight = draw_rows(width), draw_rows(width), draw(width)
    ours = tuned(
        lambda: ops.rms_norm_backward(dy, x, weight, eps=EPS)[0], norm_gradients, "normalize_gradient", settings
    )
    leaf = x.float().requires_grad_()
    (expected,) = torch.autograd.grad(rms_norm(leaf, weight.float()), leaf, dy.float())
    return beside_a_copy(x, expected, {OURS: ours}, arrays=3)


def enter_swiglu(width: int, settings: Settings) -> dict[str, Contender]:
    gate, up = draw_rows(width), draw_rows(width)
    ours = tuned(partial(ops.swiglu, gate, up), gating, "swiglu_kernel", settings)
    return beside_a_copy(gate, functional.silu(gate.float()) * up, {OURS: ours}, arrays=3)


def enter_rope(heads: int, depth: int, settings: Settings) -> dict[str, Contender]:
    length = ELEMENTS // (heads * depth)
    x, angles = draw(1, length, heads, depth).transpose(1, 2), draw(length, depth // 2).float()
    cos, sin = angles.cos(), angles.sin()
    u, v = x.float().chunk(2, 3)
    ours = tuned(partial(ops.rope, x, cos, sin), rotary, "rotate", settings)
    return beside_a_copy(x, torch.cat([u * cos - v * sin, u * sin + v * cos], 3), {OURS: ours})


def cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(logits.float(), targets, reduction="none")


def enter_cross_entropy(classes: int, settings: Settings) -> dict[str, Contender]:
    logits = draw(2 * ELEMENTS // classes, classes)
    targets = torch.randint(classes, logits.shape[:1], device=logits.device)
    runs = {
        "torch.compile": partial(torch.compile(cross_entropy, dynamic=False, fullgraph=True), logits, targets),
        OURS: tuned(partial(ops.cross_entropy, logits, targets), probabilities, "cross_entropy_kernel", settings),
    }
    expected = cross_entropy(logits, targets)
    return {name: Contender(run, expected, logits.nbytes) for name, run in runs.items()}


def _by_width(enter, *widths: int, prefix: str = "") -> list[Case]:
    return [Case(f"{prefix}rows of {width}", partial(enter, width)) for width in widths]


WIDTHS = 1024, 4096, 5120, 8192, 16384, 32000, 32768
LONG = 131072
LONG_CASES = _by_width(enter_softmax, LONG, prefix="softmax, ") + _by_width(enter_rms_norm, LONG, prefix="RMSNorm, ")
OTHER_CASES = [
    *_by_width(enter_layer_norm, 4096, prefix="LayerNorm with a residual, "),
    *_by_width(enter_rms_norm_backward, 4096, 8192, prefix="RMSNorm backward, "),
    *_by_width(enter_swiglu, 14336, prefix="SwiGLU, "),
    Case("RoPE, 32 heads of 128", partial(enter_rope, 32, 128)),
]
GB_TABLE = partial(Table, unit="GB/s")
TABLES = [
    GB_TABLE("softmax of examples/kernels.py", _by_width(enter_example_softmax, *WIDTHS), "Copy", (OURS, "PyTorch")),
    GB_TABLE("RMSNorm", _by_width(enter_rms_norm, *WIDTHS), "Copy", (OURS, "PyTorch")),
    GB_TABLE("long rows", LONG_CASES, "Copy", (OURS, "PyTorch")),
    GB_TABLE("other operators", OTHER_CASES, "Copy"),
    GB_TABLE("cross-entropy", _by_width(enter_cross_entropy, 32000, 50257, 128256), "torch.compile", timeout=120),
]
