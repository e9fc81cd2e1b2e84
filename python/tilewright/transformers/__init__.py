"""Hugging Face's Llama-style models on Tilewright's operators."""

from .patching import patch

__all__ = ["patch"]
