# ruff: noqa: F821 - lit provides `config`.
import os
import shutil
import sys

import lit.formats

config.name = "Tilewright"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Frozen", "Inputs", "python", "unit"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.tile_build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
if shutil.which("ptxas"):
    config.available_features.add("ptxas")
config.substitutions.append(("%{path}", config.environment["PATH"]))
config.substitutions.append(("%{python}", sys.executable))
config.substitutions.append(("%{tools}", os.path.join(config.tile_build_dir, "bin")))
