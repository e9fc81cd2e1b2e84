"""Kernels from recent papers, each written from its published description. docs/reference/papers.md lists them."""
