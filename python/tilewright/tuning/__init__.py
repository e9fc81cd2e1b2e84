"""Choosing a kernel's constants and options by timing them."""

from .candidates import combinations
from .contest import Entry, Report
from .records import export, pin, unpin
from .tuned import TunedKernel, autotune

__all__ = ["Entry", "Report", "TunedKernel", "autotune", "combinations", "export", "pin", "unpin"]
