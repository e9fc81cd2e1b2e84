"""Tests of the optimizations, which compare a kernel before and after them."""
