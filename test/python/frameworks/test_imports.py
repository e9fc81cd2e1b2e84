import subprocess
import sys


def test_tilewright_imports_no_framework():
    program = """
import sys, numpy, tilewright, tilewright.ops
tilewright.autotune, tilewright.benchmark(lambda: tilewright.ops.softmax(numpy.ones(4, "float32")), rounds=1)
assert not {"torch", "jax", "cupy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={"PYTHONPATH": ":".join(sys.path)})
