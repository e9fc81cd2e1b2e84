"""What the examples share: choosing a device, judging a result and describing the generated code."""

import importlib.util

import numpy as np

HOPPER_INSTRUCTIONS = {
    "wgmma.mma_async": "tensor-core multiplications",
    "cp.async.bulk.tensor": "TMA copies",
    "mbarrier.": "operations on the barriers between producer and consumers",
    "setmaxnreg": "transfers of registers between roles",
}


class Host:
    name = "the CPU, in the interpreter (PyTorch is missing, or sees no GPU that Tilewright supports)"
    is_gpu = False

    def put(self, array):
        return array

    def get(self, array):
        return array


class GPU:
    is_gpu = True

    def __init__(self, torch):
        self.torch = torch
        self.name = torch.cuda.get_device_name()

    def put(self, array):
        return self.torch.from_numpy(array).cuda()

    def get(self, array):
        return array.cpu().numpy()


def find_device():
    if importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available() and torch.cuda.get_device_capability() >= (8, 0):
            return GPU(torch)
    return Host()


def check(result, expected):
    error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
    if not error < 1e-3:
        raise SystemExit(f"Wrong: the relative error against NumPy is {error:.1e}.")
    print(f"Right: the relative error against NumPy is {error:.1e}.")


def describe(compiled):
    print(f"For Hopper it compiles to {len(compiled.asm.splitlines())} lines of PTX, with")
    for mnemonic, meaning in HOPPER_INSTRUCTIONS.items():
        print(f"{compiled.asm.count(mnemonic):6} {meaning} ({mnemonic.rstrip('.')})")
    for remark in compiled.remarks:
        print(remark)
