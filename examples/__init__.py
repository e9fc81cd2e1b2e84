"""Kernels, and programs that run them."""
