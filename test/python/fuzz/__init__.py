"""Generates kernels and checks the interpreter, the simulator and a GPU against NumPy: utils/fuzz --help"""
