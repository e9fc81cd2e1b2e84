"""Kernels from recent papers, each written from its published description. docs/papers.md lists them."""
