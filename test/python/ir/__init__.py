"""Tests of kernels that are written as `tile` IR, and run by the interpreter."""
