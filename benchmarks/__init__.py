"""Checks kernels on a GPU, then times them in turn with their peers: utils/run -m benchmarks --help"""
