"""The gradients of `tilewright.ops`.

A rule takes an operator's arguments. It returns the result, the tensors to save, and a backward function. That takes
the result's gradients and then the saved tensors, and returns gradients by the arguments' names; one that is costly and
may not be wanted comes as a function. It must capture no tensor, or checkpointing could not drop it.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from .. import ops
from .._runtime import pytorch_is_transforming
from ..ops.rows import as_rows
from ..tracing.nests import map_leaves
from . import autocast, missing_gradients
from .contracts import check_transforms

Tensor = Any
Backward = Callable[..., dict[str, Tensor]]
Outcome = tuple[Any, tuple[Tensor, ...], Backward]


def _or_zeros(gradient: Tensor | None, like: Tensor) -> Tensor:
    return torch.zeros_like(like) if gradient is None else gradient


def _attention(q: Tensor, k: Tensor, v: Tensor, extras: tuple[Any, ...], return_lse: bool, **settings: Any) -> Outcome:
    out, lse = ops.attention(q, k, v, extras=extras, return_lse=True, **settings)
    tensors = [each for each in extras if isinstance(each, torch.Tensor)]
    others = {at: each for at, each in enumerate(extras) if not isinstance(each, torch.Tensor)}

    def backward(
        gradients: list[Tensor], q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, *saved: Tensor
    ) -> Any:
        dout, dlse = gradients if return_lse else (*gradients, None)
        extras = list(saved)
        for at, other in others.items():
            extras.insert(at, other)
        results = ops.attention_backward(
            _or_zeros(dout, out), q, k, v, out, lse, dlse=dlse, extras=(*extras,), **settings
        )
        return dict(zip("qkv", results, strict=True))

    return (out, lse) if return_lse else out, (q, k, v, out, lse, *tensors), backward


def _norm(
    forward: Callable[..., Any], gradient: Callable[..., Any], x: Tensor, weight: Tensor, eps: float, **rest: Any
) -> Outcome:
    result = forward(x, weight, eps=eps, **rest)

    def backward(gradients: list[Tensor], summed: Tensor, weight: Tensor) -> Any:
        dy, dsummed, *_ = *gradients, None
        dx, *parameters = gradient(_or_zeros(dy, summed), summed, weight, dsummed=dsummed, eps=eps)
        return {"x": dx, "residual": dx, **dict(zip(("weight", "bias"), parameters, strict=False))}

    return result, (x if rest["residual"] is None else result[1], weight), backward


def _softmax(x: Tensor) -> Outcome:
    y = ops.softmax(x)
    return y, (y,), lambda gradients, y: {"x": ops.softmax_backward(gradients[0], y)}


def _cross_entropy(logits: Tensor, targets: Tensor, ignore_index: int, return_lse: bool) -> Outcome:
    loss, lse = ops.cross_entropy(logits, targets, ignore_index=ignore_index, return_lse=True)

    def backward(gradients: list[Tensor], logits: Tensor, targets: Tensor, lse: Tensor) -> Any:
        dloss, dlse, *_ = *gradients, None
        dlogits = ops.cross_entropy_backward(_or_zeros(dloss, lse), logits, targets, lse, ignore_index=ignore_index)
        return {"logits": dlogits if dlse is None else dlogits + ops.softmax(logits.float()) * dlse[..., None]}

    return (loss, lse) if return_lse else loss, (logits, targets, lse), backward


def _swiglu(gate: Tensor, up: Tensor) -> Outcome:
    def backward(gradients: list[Tensor], gate: Tensor, up: Tensor) -> Any:
        return dict(zip(("gate", "up"), ops.swiglu_backward(gradients[0], gate, up), strict=True))

    return ops.swiglu(gate, up), (gate, up), backward


def _rope(x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None, interleaved: bool, inverse: bool) -> Outcome:
    def backward(gradients: list[Tensor], *tables: Tensor) -> Any:
        return {"x": ops.rope(gradients[0], *tables, interleaved=interleaved, inverse=not inverse)}

    return ops.rope(x, cos, sin, positions, interleaved=interleaved, inverse=inverse), (cos, sin, positions), backward


def _matmul(a: Tensor, b: Tensor, bias: Tensor | None, **settings: Any) -> Outcome:
    result = ops.matmul(a, b, bias=bias, **settings)
    if settings["activation"] is not None or settings["epilogue"] is not None:
        return result, (), lambda _: {}

    def backward(gradients: list[Tensor], a: Tensor, b: Tensor) -> Any:
        rows, dy = a, gradients[0].to(a.dtype)
        if b.ndim == 2:
            rows, dy = as_rows(a), as_rows(dy)
        elif a.ndim == 1:
            rows, dy = a[None], dy.unsqueeze(-2)

        def db() -> Tensor:
            # Stored as `b` is, or autograd would copy it.
            return (ops.matmul(dy.mT, rows).mT if b.stride(-2) == 1 else ops.matmul(rows.mT, dy)).sum_to_size(b.shape)

        return {
            "a": lambda: ops.matmul(dy, b.mT).sum_to_size(rows.shape).reshape(a.shape),
            "b": db,
            "bias": lambda: as_rows(gradients[0]).sum(0),
            "residual": gradients[0],
        }

    return result, (a, b), backward


_ACTIVATIONS = {
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
    "relu": torch.relu,
    "silu": torch.nn.functional.silu,
}


def _unfused_matmul(activation: str, residual: Tensor | None, **arguments: Any) -> Tensor:
    y = _ACTIVATIONS[activation](ops.matmul(**arguments))
    if residual is not None and residual.shape != y.shape:
        raise ValueError(f"`residual` must have the shape {tuple(y.shape)}, but it has {tuple(residual.shape)}")
    return y if residual is None else (y + residual).to(y.dtype)


def _unfused_gated_matmul(a: Tensor, gate: Tensor, up: Tensor, activation: str) -> Tensor:
    gate, up = ops.matmul(a, gate), ops.matmul(a, up)
    return ops.swiglu(gate, up) if activation == "silu" else _ACTIVATIONS[activation](gate) * up


#: The gradient of an activation needs its input, which a fused product never stores.
_UNFUSED: dict[str, Callable[..., Tensor]] = {"matmul": _unfused_matmul, "gated_matmul": _unfused_gated_matmul}

_RULES: dict[str, Callable[..., Outcome]] = {
    "attention": _attention,
    "cross_entropy": _cross_entropy,
    "layer_norm": functools.partial(_norm, ops.layer_norm, ops.layer_norm_backward),
    "matmul": _matmul,
    "rms_norm": functools.partial(_norm, ops.rms_norm, ops.rms_norm_backward),
    "rope": _rope,
    "softmax": _softmax,
    "swiglu": _swiglu,
}


def _without_gradients(function: Callable[..., Any], /, **arguments: Any) -> Outcome:
    return function(**arguments), (), lambda _: {}


def _tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += _tensors_in(value)
    return found


class _Call:
    """One call of an operator. `torch.func` runs it on other tensors than it was given, and saves yet others."""

    def __init__(self, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self.operator, self.arguments = function.__name__, arguments
        self.rule = _RULES.get(self.operator) or functools.partial(_without_gradients, function)
        #: The argument that each of its tensors is, or is part of.
        self.names = [name for name, value in arguments.items() for _ in _tensors_in([value])]

    def replace(self, tensors: Sequence[Tensor]) -> None:
        remaining = iter(tensors)
        for name in dict.fromkeys(self.names):
            value = self.arguments[name]
            self.arguments[name] = map_leaves(lambda each: next(remaining) if torch.is_tensor(each) else each, value)

    def run(self, tensors: Sequence[Tensor]) -> Any:
        result, self.saved, self.backward = self.rule(**self.arguments)
        results = result if isinstance(result, tuple) else (result,)
        self.places = {id(each): at for at, each in enumerate((*tensors, *results))}
        if torch.compiler.is_exporting():
            return result  # Only the kernels are kept, and a `detach` would hide that they have no gradient.
        # Autograd would take a reshaped result for a view, and forbid changing it in place.
        return tuple(each.detach() for each in result) if result is results else result.detach()

    def save(self, context: Any, tensors: Sequence[Tensor], result: Any) -> None:
        known = *tensors, *(result if isinstance(result, tuple) else (result,))
        context.save_for_backward(*(known[self.places[id(x)]] if id(x) in self.places else x for x in self.saved))
        context.set_materialize_grads(False)
        context.operator, context.backward_rule = self.operator, self.backward
        context.inputs = [(name, each.shape) for name, each in zip(self.names, tensors, strict=True)]


class _Operator(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, call: _Call, *tensors: Tensor) -> Any:
        call.save(context, tensors, result := call.run(tensors))
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        if all(each is None for each in gradients):
            return (None,) * (1 + len(context.inputs))
        found = context.backward_rule(gradients, *context.saved_tensors)

        def gradient_of(name: str, shape: Any) -> Tensor:
            if name in found:
                return found[name]() if callable(found[name]) else found[name]
            message = f"ops.{context.operator} has no gradient for `{name}`; detach it, or use torch.no_grad()"
            return missing_gradients.refuse(gradients, message).expand(shape)

        wanted = zip(context.inputs, context.needs_input_grad[1:], strict=True)
        return None, *(gradient_of(*each) if is_needed else None for each, is_needed in wanted)


class _TransformedOperator(_Operator):
    """The form that `torch.func` wants. It is the slower, since PyTorch inspects its signature at each call."""

    @staticmethod
    def forward(call: _Call, *tensors: Tensor) -> Any:  # type: ignore[override]
        call.replace(tensors)
        return call.run(tensors)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], result: Any) -> None:
        inputs[0].save(context, inputs[1:], result)


def _call_with_gradients(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    tensors = _tensors_in(arguments.values())
    # Under `torch.func`, a tensor tells only whether the innermost transform wants its gradient.
    is_transformed = torch._C._are_functorch_transforms_active()
    if not (tensors and (is_transformed or (torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)))):
        return function(**arguments)
    is_named = arguments.get("activation") in _ACTIVATIONS and arguments.get("epilogue") is None
    if is_named and function.__name__ in _UNFUSED:
        return _UNFUSED[function.__name__](**arguments)
    return (_TransformedOperator if is_transformed else _Operator).apply(_Call(function, arguments), *tensors)


def call_operator(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Under whichever of autograd, autocast and the transforms are at work."""
    if pytorch_is_transforming() and (tensors := _tensors_in((*args, *kwargs.values()))):
        check_transforms(f"ops.{function.__name__}", tensors)
    bound = _signature_of(function).bind(*args, **kwargs)
    bound.apply_defaults()
    if not torch._C._is_any_autocast_enabled():
        return _call_with_gradients(function, bound.arguments)
    autocast.cast_arguments(function.__name__, bound.arguments)
    return autocast.cast_result(function.__name__, _call_with_gradients(function, bound.arguments))


_signature_of = functools.cache(inspect.signature)
