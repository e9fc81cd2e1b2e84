"""The gradients of tilewright.ops, against those of the same formulas in PyTorch."""

import pytest

from tilewright import ops

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional

ROWS, WIDTH, HEADS = (2, 3, 24), (24,), (1, 2, 20, 16)


def attention(q, k, v, cap=lambda s: s, window=20):
    distance = torch.arange(20, device=q.device)[:, None] - torch.arange(20, device=q.device)
    scores = cap(q @ k.mT / 4).masked_fill((distance < 0) | (distance >= window), -torch.inf)
    return scores.softmax(-1) @ v, scores.logsumexp(-1)


def tables(x):
    angles = torch.arange(160.0, device=x.device).reshape(20, 8)
    return angles.cos(), angles.sin()


def rope(x):
    (cos, sin), (u, v) = tables(x), x.chunk(2, -1)
    return torch.cat([u * cos - v * sin, u * sin + v * cos], -1)


def targets(x):
    return torch.arange(6, device=x.device).reshape(2, 3)


def cross_entropy(x):
    return F.cross_entropy(x.mT, targets(x), reduction="none", ignore_index=2)


def windowed(q, k, v):
    return ops.attention(
        *(q, k, v),
        causal=True,
        mask=lambda b, h, row, column, size, unused: row - column < size,
        score=lambda s, *_: s * s,
        score_derivative=lambda s, *_: 2 * s,
        extras=(5, targets(q)),
    )


#: Ours, the reference, and the shapes of the arguments.
CASES = {
    "softmax": (ops.softmax, lambda x: x.softmax(-1), ROWS),
    "swiglu": (ops.swiglu, lambda gate, up: F.silu(gate) * up, ROWS, ROWS),
    "rms_norm": (ops.rms_norm, lambda x, w: F.rms_norm(x, WIDTH, w, 1e-6), ROWS, WIDTH),
    "layer_norm": (ops.layer_norm, lambda x, w: F.layer_norm(x, WIDTH, w), ROWS, WIDTH),
    "layer_norm with all": (
        lambda x, r, w, b: ops.layer_norm(x, w, b, residual=r, eps=0.5),
        lambda x, r, w, b: (F.layer_norm(x + r, WIDTH, w, b, 0.5), x + r),
        *(ROWS, ROWS, WIDTH, WIDTH),
    ),
    "only a norm's sum": (lambda x, w: ops.rms_norm(x, w, residual=x)[1] * w, lambda x, w: 2 * x * w, ROWS, WIDTH),
    "a linear layer": (
        lambda x, w, b, r: ops.matmul(x, w.T, bias=b, residual=r),
        lambda x, w, b, r: F.linear(x, w, b) + r,
        *((2, 3, 8), (24, 8), WIDTH, ROWS),
    ),
    "a product of batches": (ops.matmul, torch.matmul, (2, 1, 3, 8), (4, 8, 5)),
    "a vector's product": (
        lambda x, w: ops.matmul(x, w, activation="gelu"),
        lambda x, w: F.gelu(x @ w),
        *((8,), (4, 8, 5)),
    ),
    "gated_matmul": (ops.gated_matmul, lambda x, g, u: F.silu(x @ g) * (x @ u), (3, 8), (8, 24), (8, 24)),
    "rope": (lambda x: ops.rope(x, *tables(x)), rope, HEADS),
    "cross_entropy": (lambda x: ops.cross_entropy(x, targets(x), ignore_index=2), cross_entropy, ROWS),
    "cross_entropy and lse": (
        lambda x: ops.cross_entropy(x, targets(x), ignore_index=2, return_lse=True),
        lambda x: (cross_entropy(x), x.logsumexp(-1)),
        ROWS,
    ),
    "attention and lse": (lambda *qkv: ops.attention(*qkv, causal=True, return_lse=True), attention, *[HEADS] * 3),
    "attention with functions": (windowed, lambda *qkv: attention(*qkv, torch.square, 5)[0], *[HEADS] * 3),
}


def results_and_gradients(function, shapes, place):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, device=place, requires_grad=True) for shape in shapes]
    results = function(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    return results, torch.autograd.grad(results, inputs, [torch.randn(each.shape, device=place) for each in results])


@pytest.mark.parametrize("name", CASES)
def test_gradients(name, torch_place):
    ours, reference, *shapes = CASES[name]
    expected = results_and_gradients(reference, shapes, torch_place)
    torch.compiler.reset()
    for function in (ours, torch.compile(ours, fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(results_and_gradients(function, shapes, torch_place), expected, atol=2e-4, rtol=2e-3)


@pytest.mark.parametrize("name", CASES)
def test_gradients_by_torch_func(name, torch_place):
    def gradients(function, *shapes):
        def loss(*inputs):
            results = function(*inputs)
            return sum(each.sin().sum() for each in (results if isinstance(results, tuple) else [results]))

        torch.manual_seed(0)
        inputs = [torch.randn(shape, device=torch_place) for shape in shapes]
        pulled_back = torch.func.vjp(loss, *inputs)[1](torch.ones((), device=torch_place))
        return torch.func.grad(loss, tuple(range(len(inputs))))(*inputs), pulled_back

    ours, reference, *shapes = CASES[name]
    torch.testing.assert_close(gradients(ours, *shapes), gradients(reference, *shapes), atol=2e-4, rtol=2e-3)


def test_an_outer_transform_sees_what_an_inner_one_takes_for_constant(torch_place):
    def gradient(softmax):
        inner = torch.func.grad(lambda y, x: (softmax(x) * y).sum())
        x = torch.arange(4.0, device=torch_place)
        return torch.func.grad(lambda x: inner(torch.ones_like(x), x)[0])(x)

    torch.testing.assert_close(gradient(ops.softmax), gradient(lambda x: x.softmax(0)))


def test_the_gradient_of_a_masked_rows_log_sum_exp(torch_place):
    logits = torch.full(ROWS, -1e9, device=torch_place, requires_grad=True)
    ops.cross_entropy(logits, targets(logits), return_lse=True)[1].sum().backward()
    torch.testing.assert_close(logits.grad, torch.full_like(logits, 1 / 24))


def ends(x):
    return torch.tensor([x.shape[0]], device=x.device)


def paged(q, k):
    return ops.paged_decode(q[:, :, 0], *[k.transpose(1, 2)] * 2, ends(q)[None] * 0, ends(k[0, 0]), return_lse=True)


def decoded(q, k):
    return F.scaled_dot_product_attention(q, k, k)[:, :, 0]


AUTOCAST_CASES = {
    **{name: CASES[name] for name in ("softmax", "rms_norm", "layer_norm", "a linear layer", "gated_matmul")},
    "a product of batches": CASES["a product of batches"],
    "attention": (ops.attention, F.scaled_dot_product_attention, *[HEADS] * 3),
    "grouped_matmul": (lambda a, b: ops.grouped_matmul(a, b[None], ends(a)), torch.matmul, (3, 8), (8, 24)),
    "decode": (lambda q, k: ops.decode(q[:, :, 0], k, k), decoded, HEADS, HEADS),
    "paged_decode": (lambda q, k: paged(q, k)[0], decoded, HEADS, HEADS),
}


@pytest.mark.filterwarnings("ignore:Mismatch dtype between input and")
@pytest.mark.parametrize("first", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", AUTOCAST_CASES)
def test_autocast(name, first, torch_place):
    """The first argument may have come from an earlier product. The others are like weights."""
    ours, reference, *shapes = AUTOCAST_CASES[name]
    is_differentiable = name in CASES or name == "attention"

    def outcome(function):
        torch.manual_seed(0)
        inputs = [torch.randn(shape, device=torch_place, requires_grad=is_differentiable) for shape in shapes]
        with torch.autocast(torch_place, torch.bfloat16):
            result = function(inputs[0].to(getattr(torch, first)), *inputs[1:])
        return result, *(torch.autograd.grad(result.float().sin().sum(), inputs) if is_differentiable else ())

    torch.compiler.reset()
    for function in ours, *[torch.compile(ours, fullgraph=True, backend="aot_eager")] * (name == "a linear layer"):
        for actual, expected in zip(outcome(function), outcome(reference), strict=True):
            assert actual.dtype == expected.dtype
            assert (actual - expected).norm() <= 0.06 * expected.norm() + 2e-3


def test_a_checkpointed_result_may_be_changed_in_place(torch_place):
    def block(swiglu):
        return lambda *inputs: torch.utils.checkpoint.checkpoint(
            lambda *x: swiglu(*x).mul_(2), *inputs, use_reentrant=False
        )

    ours, reference, *shapes = CASES["swiglu"]
    actual, expected = (results_and_gradients(block(each), shapes, torch_place) for each in (ours, reference))
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=2e-3)


def test_a_missing_gradient_is_an_error(torch_place):
    x = torch.randn(HEADS, device=torch_place, requires_grad=True)
    cos, sin = tables(x)
    with pytest.raises(NotImplementedError, match=r"ops\.rope has no gradient for `cos`"):
        ops.rope(x, cos.requires_grad_(), sin).sum().backward()
    with pytest.raises(NotImplementedError, match=r"ops\.decode has no gradient for `q`"):
        ops.decode(x[:, :, 0], x, x).sum().backward()
    (first,) = torch.autograd.grad(ops.softmax(x).square().sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match=r"ops\.softmax_backward has no gradient"):
        first.sum().backward()
