"""Gives a model's modules our forward functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import transformers

from . import layers, masks

#: Models with the same modules can compute other things with them, so each family has been read and tested.
_FAMILIES = ("llama", "mistral", "qwen2", "qwen3")
#: By how the name of a module's class ends.
_FORWARDS: dict[str, Callable[..., Any]] = {
    "RMSNorm": layers.norm,
    "MLP": layers.mlp,
    "Attention": layers.attention,
    "DecoderLayer": layers.decoder_layer,
}

# The library calls the first for a model that is not patched, but shares the configuration of one that is.
transformers.AttentionInterface.register(masks.IMPLEMENTATION, masks.attend)
transformers.AttentionMaskInterface.register(masks.IMPLEMENTATION, masks.describe_mask)


def _check(model: Any) -> None:
    if not isinstance(model, transformers.PreTrainedModel):
        raise TypeError(f"`model` must be a model of the transformers library, not {type(model).__name__}")
    config = model.config
    if config.model_type not in _FAMILIES:
        raise ValueError(f"the model's type must be one of {', '.join(_FAMILIES)}, not {config.model_type!r}")
    if config.hidden_act != "silu":
        raise ValueError(f"the model's activation must be 'silu', not {config.hidden_act!r}")
    if config.attention_dropout:
        raise ValueError("attention has no dropout here; load the model with attention_dropout=0.0")


def patch(model: Any) -> Any:
    """Makes the model use our attention, norms, rotary embeddings and MLP from now on, and returns it.

    Its classes, parameters and state dict stay as they are, and so does every other model.
    """
    _check(model)
    home = f"transformers.models.{model.config.model_type}."
    changes = [
        (name, module, forward)
        for name, module in model.named_modules()
        for ending, forward in _FORWARDS.items()
        if type(module).__name__.endswith(ending) and type(module).__module__.startswith(home)
    ]
    for name, module, _ in changes:
        if "forward" in vars(module) and not layers.is_patched(module):
            raise ValueError(
                f"another library has replaced `{name}.forward`, as a `device_map` that spans devices does"
            )
    model.set_attn_implementation(masks.IMPLEMENTATION)
    for _, module, forward in changes:
        module.forward = functools.partial(forward, module)
    return model
