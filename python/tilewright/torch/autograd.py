"""The gradients of `tilewright.ops`.

A rule takes an operator's arguments. It returns the result, the tensors to save, and a backward function. That takes
the result's gradients and then the saved tensors, and returns gradients by the arguments' names. It must capture no
tensor, or checkpointing could not drop it.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from .. import ops
from ..interception import requires_grad
from ..ops.rows import as_rows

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
        return {"logits": dlogits if dlse is None else dlogits + (logits - lse[..., None]).exp() * dlse[..., None]}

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
    needs_a, needs_b, needs_bias = map(requires_grad, (a, b, bias))

    def backward(gradients: list[Tensor], a: Tensor, b: Tensor) -> Any:
        found, rows, dy = {"residual": gradients[0]}, a, gradients[0].to(a.dtype)
        if b.ndim == 2:
            rows, dy = as_rows(a), as_rows(dy)
        elif a.ndim == 1:
            rows, dy = a[None], dy.unsqueeze(-2)
        if needs_a:
            found["a"] = ops.matmul(dy, b.mT).sum_to_size(rows.shape).reshape(a.shape)
        if needs_b:
            # Stored as `b` is, or autograd would copy it.
            db = ops.matmul(dy.mT, rows).mT if b.stride(-2) == 1 else ops.matmul(rows.mT, dy)
            found["b"] = db.sum_to_size(b.shape)
        if needs_bias:
            found["bias"] = as_rows(gradients[0]).sum(0)
        return found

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


class _Operator(torch.autograd.Function):  # type: ignore[misc]
    """`inputs` are the arguments that need gradients, and `names` their names."""

    @staticmethod
    def forward(context: Any, operator: str, run: Callable[[], Outcome], names: list[str], *inputs: Tensor) -> Any:
        result, saved, context.backward_rule = run()
        context.operator, context.names = operator, names
        # Autograd would take a reshaped result for a view, and forbid changing it in place.
        detached = {id(each): each.detach() for each in (result if isinstance(result, tuple) else [result])}
        context.save_for_backward(*(detached.get(id(each), each) for each in saved))
        context.set_materialize_grads(False)
        return tuple(detached.values()) if isinstance(result, tuple) else detached[id(result)]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        if all(each is None for each in gradients):
            return (None,) * (3 + len(context.names))
        found = context.backward_rule(gradients, *context.saved_tensors)
        if missing := [name for name in context.names if name not in found]:
            raise NotImplementedError(
                f"ops.{context.operator} has no gradient for `{missing[0]}`; detach it, or use torch.no_grad()"
            )
        return None, None, None, *(found[name] for name in context.names)


def call_with_gradients(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    bound = _signature_of(function).bind(*args, **kwargs)
    bound.apply_defaults()
    is_named = bound.arguments.get("activation") in _ACTIVATIONS and bound.arguments.get("epilogue") is None
    if is_named and function.__name__ in _UNFUSED:
        return _UNFUSED[function.__name__](**bound.arguments)

    needy = [
        (name, each)
        for name, value in bound.arguments.items()
        for each in (value if isinstance(value, tuple | list) else [value])
        if requires_grad(each)
    ]
    rule = _RULES.get(function.__name__) or functools.partial(_without_gradients, function)
    names, inputs = zip(*needy, strict=True)
    return _Operator.apply(function.__name__, lambda: rule(**bound.arguments), names, *inputs)


_signature_of = functools.cache(inspect.signature)
