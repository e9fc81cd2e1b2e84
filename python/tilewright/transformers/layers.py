"""The forward functions of a decoder layer's modules. Each takes the module, and then what the stock one takes."""

from __future__ import annotations

from typing import Any

import torch

from .. import ops
from ..ops.tensors import Tensor
from .masks import attend
from .positions import position

Module = Any


def is_patched(module: Module) -> bool:
    return getattr(module.forward, "func", None) in (norm, mlp, attention, decoder_layer)


def _has_hooks(module: Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks)


def _is_plain(linear: Module, x: Tensor) -> bool:
    """Whether a layer is just its weights. An adapter, a quantized layer or one under autocast must be called."""
    return (
        type(linear) is torch.nn.Linear
        and type(linear.weight) is torch.nn.Parameter
        and "forward" not in vars(linear)
        and not _has_hooks(linear)
        and not torch.is_autocast_enabled(x.device.type)
    )


def _project(linear: Module, x: Tensor, residual: Tensor | None = None) -> Tensor:
    if _is_plain(linear, x):
        return ops.matmul(x, linear.weight.T, bias=linear.bias, residual=residual)
    return linear(x) if residual is None else residual + linear(x)


def norm(module: Module, hidden_states: Tensor) -> Tensor:
    return ops.rms_norm(hidden_states, module.weight, eps=module.variance_epsilon)


def mlp(module: Module, x: Tensor, residual: Tensor | None = None) -> Tensor:
    gate, up = module.gate_proj, module.up_proj
    if _is_plain(gate, x) and _is_plain(up, x) and gate.bias is None and up.bias is None:
        gated = ops.gated_matmul(x, gate.weight.T, up.weight.T)
    else:
        gated = ops.swiglu(_project(gate, x), _project(up, x))
    return _project(module.down_proj, gated, residual)


def attention(
    module: Module,
    hidden_states: Tensor,
    position_embeddings: tuple[Tensor, Tensor],
    attention_mask: Any = None,
    past_key_values: Any = None,
    residual: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    q, k, v = (
        _project(linear, hidden_states).unflatten(2, (-1, module.head_dim))
        for linear in (module.q_proj, module.k_proj, module.v_proj)
    )
    if hasattr(module, "q_norm"):
        q, k = module.q_norm(q), module.k_norm(k)
    q, k, v = position(q, k, v, *position_embeddings, past_key_values, module.layer_idx)
    mixed = attend(q, k, v, attention_mask, module.scaling)
    return _project(module.o_proj, mixed.transpose(1, 2).flatten(2), residual), None


def decoder_layer(module: Module, hidden_states: Tensor, **kwargs: Any) -> Tensor:
    """Each block's last product also adds the residual, unless a hook is waiting for the block's own output."""
    if not all(is_patched(block) and not _has_hooks(block) for block in (module.self_attn, module.mlp)):
        return type(module).forward(module, hidden_states, **kwargs)
    x, _ = module.self_attn(module.input_layernorm(hidden_states), residual=hidden_states, **kwargs)
    return module.mlp(module.post_attention_layernorm(x), residual=x)
