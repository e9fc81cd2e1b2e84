"""The operators of a transformer, written in the kernel language, for NumPy's arrays and PyTorch's tensors."""

from .attention_forward import attention
from .attention_gradients import attention_backward
from .decoding import decode

__all__ = [
    "attention",
    "attention_backward",
    "decode",
]
