"""What PyTorch promises its users, by every way in which a kernel can be called."""

import contextlib
import functools
import itertools
from unittest import mock

import numpy as np
import pytest

import tilewright as tw
from processes import run_python
from stand_in import on_stand_in
from tilewright import ops

from .subjects import axpy, double

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
custom_op = pytest.importorskip("tilewright.torch").custom_op
collectives = pytest.importorskip("torch.distributed._functional_collectives")
forward_ad, checkpoints = torch.autograd.forward_ad, pytest.importorskip("torch.utils.checkpoint")

pytestmark = pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace", "ignore:Error detected in")

NAMES = (f"contracts::operator_{number}" for number in itertools.count())


@tw.kernel
def triple(x, y, B: tw.Const = 64):
    for n in tw.grid(tw.tiles(x.shape[0], B)):
        y[n] = x[n] * 3


@tw.kernel
def add_up(x, y, B: tw.Const = 64):
    for n in tw.grid(tw.tiles(x.shape[0], B)):
        tw.atomic_add(y, 0, x[n].sum())


class Watching(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return operator(*args, **kwargs or {})


def compiled(function, **settings):
    torch.compiler.reset()
    return torch.compile(function, **{"fullgraph": True, "backend": "aot_eager", **settings})


def in_a_graph(kernel):
    return compiled(lambda x, y: kernel(x, y))


def watched(kernel):
    def call(*args):
        with Watching():
            kernel(*args)

    return call


def named(kernel, x):
    return custom_op(next(NAMES), kernel, x, torch.empty_like(x))


#: Each makes a function of a kernel that reads its first argument and writes its second.
WAYS = {
    "called": lambda kernel, _: kernel,
    "prepared": lambda kernel, _: lambda *args: kernel.prepare(*args).run(),
    "from IR": lambda kernel, x: tw.from_ir(kernel.trace(x, torch.empty_like(x))),
    "tuned": lambda kernel, _: tw.autotune([{"B": 64}], seconds=0)(kernel),
    "named": named,
    "watched": lambda kernel, _: watched(kernel),
    "prepared and watched": lambda kernel, _: watched(lambda *args: kernel.prepare(*args).run()),
    "compiled": lambda kernel, _: in_a_graph(kernel),
    "prepared and compiled": lambda kernel, _: compiled(lambda x, y: kernel.prepare(x, y).run(), fullgraph=False),
    "named and compiled": lambda kernel, x: in_a_graph(named(kernel, x)),
}


@pytest.fixture
def x(torch_place):
    return torch.arange(1.0, 9.0, device=torch_place)


@pytest.fixture(params=WAYS)
def warmed(request, x):
    """A kernel's second call takes another path than its first."""

    def warm(kernel):
        call = WAYS[request.param](kernel, x)
        call(x, torch.zeros_like(x))
        return call

    return warm


@contextlib.contextmanager
def deterministic(**settings):
    torch.use_deterministic_algorithms(True, **settings)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_write_to_a_saved_tensor_is_noticed(warmed, x):
    call, weight, y = warmed(triple), torch.ones_like(x, requires_grad=True), torch.ones_like(x)
    of_read, of_written = (weight * x).sum(), (weight * y).sum()
    call(x, y)
    of_read.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        of_written.backward()


@on_stand_in()
def test_the_native_path_keeps_the_contracts(driver):
    class OnGpu(torch.Tensor):
        is_cuda = True

        def get_device(self):
            return 0

    torch._C._cuda_getCurrentRawStream = lambda _: 0
    x, y = (torch.zeros(8).as_subclass(OnGpu) for _ in range(2))
    for kernel in triple, triple, add_up, add_up:
        kernel(x, y)
    assert (x._version, y._version, driver.report().launch_count) == (0, 4, 4)
    with deterministic():
        triple(x, y)
        with mock.patch("tilewright.torch.contracts.admit") as admit:
            triple(x, y)
        admit.assert_not_called()
        with pytest.raises(RuntimeError, match="not deterministic"):
            add_up(x, y)
    triple(x.requires_grad_(), y)
    with pytest.raises(NotImplementedError, match="`triple`"):
        y.sum().backward()


def test_a_write_to_a_saved_tensor_is_noticed_within_a_graph(x):
    def loss(weight, x):
        total = (weight * (y := x + 1)).sum()
        double(y)
        return total

    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        compiled(loss)(torch.ones_like(x, requires_grad=True), x).backward()


def test_inference_tensors_have_no_version(x):
    with torch.inference_mode():
        triple(x, y := torch.empty_like(x))
        double(y)
    assert torch.equal(y, 6 * x)


def test_a_backward_pass_through_a_write_names_the_kernel(warmed, x):
    call, weight, y = warmed(triple), x.clone().requires_grad_(), torch.zeros_like(x)
    call(weight, y)
    assert torch.equal(y, 3 * x)
    with pytest.raises(NotImplementedError, match=r"the kernel `\w+` wrote to `y`, and has no gradient"):
        (y + weight).sum().backward()

    overwritten = weight * 2
    call(x, overwritten)
    with pytest.raises(NotImplementedError, match="has no gradient"):
        overwritten.sum().backward()

    with torch.no_grad():
        call(weight, y := torch.zeros_like(x))
    assert not y.requires_grad


def test_a_write_through_a_view_marks_the_whole(x):
    triple(x.requires_grad_(), (y := x.new_zeros(16))[::2])
    with pytest.raises(NotImplementedError, match="`triple`"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match=r"forbids the kernel `triple` to write to `y`.* multiple views"):
        triple(x, x.new_zeros(16).chunk(2)[0])


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_operator_does_not_drop_its_gradient_in_silence(x, strict):
    class Model(torch.nn.Module):
        def forward(self, x):
            return x + ops.softmax(x)

    program = torch.export.export(Model(), (x.requires_grad_(),), strict=strict)
    with pytest.raises(NotImplementedError, match="`softmax_kernel`"):
        program.module()(x).sum().backward()


def test_only_reading_elements_and_writing_floats_counts(x):
    @tw.kernel
    def count(sized, read, length, signs):
        for _ in tw.grid(1):
            length[0] = sized.shape[0]
            signs[:8] = read[:8] > 0

    weight, length, signs = x.clone().requires_grad_(), x.new_zeros(1), torch.zeros_like(x, dtype=torch.int32)
    count(weight, x, length, signs)
    assert not length.requires_grad
    count(x, weight, length, signs)
    assert (length.item(), signs.sum().item()) == (8, 8)


def test_a_parameter_is_updated_as_by_any_operation_in_place(x):
    weight = torch.nn.Parameter(torch.zeros_like(x))
    triple(x, weight)
    with pytest.raises(RuntimeError, match=r"`double` .* writes to `x`, which is a leaf .* torch\.no_grad"):
        double(weight[:4])
    with torch.no_grad():
        double(weight)
    assert weight.is_leaf
    assert torch.equal(weight, 6 * x)


def test_a_compiled_graph_raises_only_if_a_missing_gradient_is_needed(x):
    def function(weight):
        triple(weight, statistic := torch.empty_like(weight))
        rows = weight.expand(1, 1, 2, 8)
        return weight.square().sum(), statistic.sum(), ops.decode(rows[:, :, 0], rows, rows).sum()

    function, weight = compiled(function), x.clone().requires_grad_()
    function(weight)[0].backward()
    assert torch.equal(weight.grad, 2 * x)
    for at, culprit in (1, "`triple`"), (2, r"ops\.decode"):
        with pytest.raises(NotImplementedError, match=culprit):
            function(weight)[at].backward()


def test_quantized_weights_leave_autograd(x):
    weight = torch.ones(8, 128, device=x.device, requires_grad=True)
    assert not ops.quantize_weights(weight, tw.int(4)).scales.requires_grad


def test_float_atomics_are_refused_under_deterministic_algorithms(warmed, x):
    call, y = warmed(add_up), torch.zeros_like(x)
    with deterministic(), pytest.raises(RuntimeError, match=r"accumulates floats atomically at .*contracts\.py:\d+"):
        call(x, y)
    assert not y.any()
    with deterministic(warn_only=True), pytest.warns(UserWarning, match="is not deterministic"):
        call(x, y)
    assert y[0] == 36


@pytest.mark.parametrize(
    ("dtype", "update", "reason"),
    [
        ("int32", lambda y: tw.atomic_add(y, 0, 1, order="release"), None),
        ("float32", lambda y: tw.atomic_max(y, 0, 1), None),
        ("float32", lambda y: tw.atomic_add(y, tw.arange(2) // 2, 1), "accumulates floats"),
        ("int32", lambda y: tw.store(y, 1, tw.atomic_add(y, 0, 1)), "old value"),
        ("int32", lambda y: tw.atomic_exchange(y, 0, 1), "exchanges"),
        ("int32", lambda y: (tw.atomic_add(y, 0, 1), tw.atomic_max(y, 0, 1)), "two kinds"),
    ],
)
def test_which_atomics_are_deterministic(x, dtype, update, reason):
    @tw.kernel
    def kernel(y):
        for _ in tw.grid(1):
            update(y)

    y = x.new_zeros(2, dtype=getattr(torch, dtype))
    with deterministic():
        kernel(np.zeros(2, dtype))
        for _ in range(2):
            with pytest.raises(RuntimeError, match=reason) if reason else contextlib.nullcontext():
                kernel(y)
    assert y.any() == (reason is None)


def test_attention_has_deterministic_gradients(x):
    generator = torch.Generator().manual_seed(0)
    shape, dtype = ((2, 4, 1024, 64), torch.bfloat16) if x.is_cuda else ((1, 1, 70, 16), torch.float32)
    inputs = [torch.randn(shape, generator=generator).to(x.device, dtype).requires_grad_() for _ in range(3)]

    def gradients():
        return torch.autograd.grad(ops.attention(*inputs, causal=True).square().sum(), inputs)

    with deterministic():
        first, second = gradients(), gradients()
    assert all(map(torch.equal, first, second))
    torch.testing.assert_close(first, gradients(), **{"atol": 0.03, "rtol": 0.03} if x.is_cuda else {})


def tripled(x, call=triple):
    call(x, y := torch.zeros_like(x))
    return y


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_jit_trace_records_only_named_operators(x):
    from torch.jit._trace import trace  # Its public name has gone from recent releases.

    tripled(x)
    with pytest.raises(NotImplementedError, match=r"torch\.jit\.trace cannot record the kernel `triple`"):
        trace(lambda x: tripled(x), x)
    with pytest.raises(NotImplementedError, match=r"torch\.jit\.trace cannot record ops\.softmax"):
        trace(lambda x: ops.softmax(x), x)
    operator = named(triple, x)
    assert torch.equal(trace(lambda x: tripled(x, operator), x)(x + 1), 3 * x + 3)


def test_make_fx_records_a_prepared_call(x):
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(lambda x: tripled(x, WAYS["prepared"](triple, x)))(x)
    assert torch.equal(graph(x + 1), 3 * x + 3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_forward_mode_and_vmap_are_refused_by_name(x):
    operator = named(triple, x)
    for function in tripled, ops.softmax, lambda x: tripled(x, operator):
        function(x)
        with forward_ad.dual_level():
            function(x)
            with pytest.raises(NotImplementedError, match="does not support forward-mode"):
                function(forward_ad.make_dual(x, x))
        with pytest.raises(NotImplementedError, match="does not support forward-mode"):
            torch.func.jvp(function, (x,), (x,))
    for function in tripled, ops.softmax:
        with pytest.raises((NotImplementedError, TypeError), match=r"torch\.vmap"):
            torch.vmap(function)(x.expand(2, 8))
        with pytest.raises((NotImplementedError, TypeError), match="forward-mode"):
            torch.func.jvp(torch.func.grad(lambda x: function(x).sum()), (x,), (x,))


def test_functionalization_is_refused_by_name(x):
    with pytest.raises(TypeError, match=r"`x`: kernels do not support torch\.func\.functionalize"):
        torch.func.functionalize(lambda x: double(x[4:]))(x)


def test_kernels_under_func_grad(x):
    class Triple(torch.autograd.Function):
        forward = staticmethod(lambda x: tripled(x))
        setup_context = staticmethod(lambda *_: None)
        backward = staticmethod(lambda _, dy: tripled(dy))

    assert torch.equal(torch.func.grad(lambda x: Triple.apply(x).square().sum())(x), 18 * x)
    for call in triple, named(triple, x):
        with pytest.raises(NotImplementedError, match=r"`triple` .*has no gradient"):
            torch.func.grad(lambda x: tripled(x, call).sum())(x)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_selective_checkpointing(x, is_compiled):
    def policy(_, operator, *args, **kwargs):
        saves = "tilewright" in str(operator) or "sin" in str(operator)
        return checkpoints.CheckpointPolicy.MUST_SAVE if saves else checkpoints.CheckpointPolicy.PREFER_RECOMPUTE

    contexts = functools.partial(checkpoints.create_selective_checkpoint_contexts, policy)

    def block(x):
        return ops.softmax(x.sin()).square()

    def checkpointed(x):
        return checkpoints.checkpoint(block, x, use_reentrant=False, context_fn=contexts)

    function = compiled(checkpointed) if is_compiled else checkpointed
    x.requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(each(x).sum(), x) for each in (function, block)))


def test_a_collectives_result_is_awaited(x):
    pending = collectives.AsyncCollectiveTensor(x)[4:]
    triple(pending, written := collectives.AsyncCollectiveTensor(torch.zeros_like(x))[4:])
    assert pending.completed
    assert written._version == 1
    assert written.tolist() == (3 * x[4:]).tolist()

    pending = collectives.AsyncCollectiveTensor(x).requires_grad_()
    actual, expected = (
        torch.autograd.grad(softmax(pending[4:]).square().sum(), pending)[0].tolist()
        for softmax in (ops.softmax, lambda x: x.softmax(0))
    )
    assert actual == pytest.approx(expected, abs=1e-6)


def test_tensors_with_no_memory_are_refused_by_name(tmp_path):
    from torch.distributed import tensor

    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        spread = tensor.DTensor.from_local(torch.ones(16), tensor.DeviceMesh("cpu", [0]), [tensor.Replicate()])
        for function in double, ops.softmax, compiled(lambda x: double(x)):
            for each in spread, spread[8:]:
                with pytest.raises((TypeError, RuntimeError), match=r"DTensor.* \.to_local"):
                    function(each)
    finally:
        torch.distributed.destroy_process_group()
    (freed := torch.ones(16)[8:]).untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="argument `x`: this Tensor has no memory"):
        double(freed)
    with pytest.raises(TypeError, match="argument `y`: sparse"):
        axpy(1, torch.ones(4), torch.ones(4).to_sparse(), torch.ones(4))


EDITED = """
import sys, threading, torch, tilewright as tw
from tilewright.torch import custom_op

@tw.kernel
def fill(y, z):
    for i in tw.grid(1):
        for each in (y, z)[: int(sys.argv[1])]:
            each[i, i] = 1

def layer(y, z):
    torch.ops.mine.fill(y := y @ y, z := z @ z)
    return y, z

def main():
    print(sum(torch.compile(layer, fullgraph=True)(torch.zeros(2, 2), torch.zeros(2, 2))).sum().item())

custom_op("mine::fill", fill, torch.ones(2, 2), torch.ones(2, 2))
(thread := threading.Thread(target=main)).start()
thread.join()
"""


def test_a_named_operator_survives_an_edit_under_the_caches_on_disk(tmp_path):
    """While the kernel writes nothing, the graph leaves it out."""
    (script := tmp_path / "edited.py").write_text(EDITED)
    settings = {"CACHE_DIR": tmp_path, "COMPILE_THREADS": 1, "VEC_ISA_OK": 0}  # With these it compiles no C++.
    for count in 0, 2:
        output, errors = run_python(script, count, **{f"TORCHINDUCTOR_{name}": each for name, each in settings.items()})
        assert output.split() == [f"{count}.0"], errors
