"""The operators of a transformer, written in the kernel language, for NumPy's arrays and PyTorch's tensors."""

from .attention_forward import attention
from .attention_gradients import attention_backward
from .decoding import decode
from .gating import swiglu, swiglu_backward
from .norm_gradients import layer_norm_backward, rms_norm_backward
from .norms import layer_norm, rms_norm
from .probabilities import cross_entropy, cross_entropy_backward, softmax, softmax_backward
from .products import gated_matmul, matmul
from .rotary import rope

__all__ = [
    "attention",
    "attention_backward",
    "cross_entropy",
    "cross_entropy_backward",
    "decode",
    "gated_matmul",
    "layer_norm",
    "layer_norm_backward",
    "matmul",
    "rms_norm",
    "rms_norm_backward",
    "rope",
    "softmax",
    "softmax_backward",
    "swiglu",
    "swiglu_backward",
]
