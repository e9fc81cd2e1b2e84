"""The forward functions of a decoder layer's modules. Each takes the module, and then what the stock one takes."""

from __future__ import annotations

from typing import Any

import torch
from transformers.activations import SiLUActivation

from .. import ops
from ..ops.tensors import Tensor
from .masks import IMPLEMENTATION, attend
from .positions import position

Module = Any


def is_patched(module: Module) -> bool:
    return getattr(module.forward, "func", None) in (norm, mlp, attention, decoder_layer)


def _has_hooks(module: Module) -> bool:
    own = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    return bool(own or torch.nn.modules.module._has_any_global_hook())


def _is_stock(module: Module, *kinds: type) -> bool:
    """Whether calling it does just what its class says, and nobody is watching."""
    return type(module) in kinds and "forward" not in vars(module) and not _has_hooks(module)


def _is_plain(linear: Module, x: Tensor) -> bool:
    """Whether a layer is just its weights. An adapter, a quantized layer or one under autocast must be called."""
    return (
        _is_stock(linear, torch.nn.Linear)
        and type(linear.weight) is torch.nn.Parameter
        and not torch.is_autocast_enabled(x.device.type)
    )


def _project(linear: Module, x: Tensor, residual: Tensor | None = None) -> Tensor:
    if _is_plain(linear, x):
        return ops.matmul(x, linear.weight.T, bias=linear.bias, residual=residual)
    return _plus(residual, linear(x))


def _plus(residual: Tensor | None, x: Tensor) -> Tensor:
    return x if residual is None else residual + x


def norm(module: Module, hidden_states: Tensor) -> Tensor:
    dtype = torch.promote_types(hidden_states.dtype, module.weight.dtype)
    return ops.rms_norm(hidden_states, module.weight, eps=module.variance_epsilon).to(dtype)


def mlp(module: Module, x: Tensor, residual: Tensor | None = None) -> Tensor:
    if not _is_stock(module.act_fn, torch.nn.SiLU, SiLUActivation):
        return _plus(residual, type(module).forward(module, x))
    gate, up = module.gate_proj, module.up_proj
    if _is_plain(gate, x) and _is_plain(up, x) and gate.bias is None and up.bias is None:
        gated = ops.gated_matmul(x, gate.weight.T, up.weight.T)
    else:
        gated = ops.swiglu(_project(gate, x), _project(up, x))
    return _project(module.down_proj, gated, residual)


def attention(module: Module, *args: Any, residual: Tensor | None = None, **kwargs: Any) -> tuple[Tensor, Any]:
    """Continuous batching, for one, selects another implementation, whose cache and masks only it understands."""
    if module.config._attn_implementation == IMPLEMENTATION:
        return _own_attention(module, residual, *args, **kwargs), None
    mixed, weights = type(module).forward(module, *args, **kwargs)
    return _plus(residual, mixed), weights


def _own_attention(
    module: Module,
    residual: Tensor | None,
    hidden_states: Tensor,
    position_embeddings: tuple[Tensor, Tensor],
    attention_mask: Any = None,
    cache: Any = None,
    *,
    past_key_values: Any = None,
    **settings: Any,
) -> Tensor:
    """`past_key_values` is the cache's name in earlier releases of the library."""
    q, k, v = (
        _project(linear, hidden_states).unflatten(2, (-1, module.head_dim))
        for linear in (module.q_proj, module.k_proj, module.v_proj)
    )
    if hasattr(module, "q_norm"):
        q, k = module.q_norm(q), module.k_norm(k)
    q, k, v = position(q, k, v, *position_embeddings, past_key_values if cache is None else cache, module.layer_idx)
    dropout = module.attention_dropout if module.training else 0.0
    mixed, _ = attend(module, q, k, v, attention_mask, scaling=module.scaling, dropout=dropout, **settings)
    return _project(module.o_proj, mixed.flatten(2), residual)


def decoder_layer(module: Module, hidden_states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Each block's last product also adds the residual, unless a hook is waiting for the block's own output."""
    if args or not all(is_patched(block) and not _has_hooks(block) for block in (module.self_attn, module.mlp)):
        return type(module).forward(module, hidden_states, *args, **kwargs)
    x, _ = module.self_attn(module.input_layernorm(hidden_states), residual=hidden_states, **kwargs)
    return module.mlp(module.post_attention_layernorm(x), residual=x)
