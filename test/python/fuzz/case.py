"""A kernel with its arguments and options, and the stand-alone script that reproduces it."""

import inspect
from dataclasses import dataclass, field, replace

from fuzz import launch
from fuzz.launch import Array


@dataclass(frozen=True)
class Case:
    body: str  # The grid loop.
    arguments: dict[str, Array | int | float]
    options: dict[str, bool | int | str] = field(default_factory=dict)
    tolerance: float = 0.0
    #: If set, the case is held to `exact=True` and not to NumPy, and this is the narrowest float that it rounds to.
    rounding: str | None = None
    hides: bool = False  # Whether a mask may keep a NaN from spreading.

    @property
    def written(self):
        return [name for name, array in self.arguments.items() if isinstance(array, Array) and array.written]

    @property
    def source(self):
        body = "".join(f"    {line}\n" for line in self.body.splitlines())
        return f"@tw.kernel\ndef kernel({', '.join(self.arguments)}):\n{body}"

    @property
    def target(self):
        return self.options.get("target", "sm_90a")

    def for_any_gpu(self):
        """PyTorch has no negative strides, and AMD's code runs on one chip alone."""
        forward = {
            name: replace(array, strides=tuple(map(abs, array.strides)))
            for name, array in self.arguments.items()
            if isinstance(array, Array)
        }
        options = {name: value for name, value in self.options.items() if not str(value).startswith("gfx")}
        return replace(self, arguments=self.arguments | forward, options=options)

    def script(self, stage, witness=None):
        """Repeats one stage. `witness` is an array's name, a place in its memory, and the right value there."""
        lines = [
            inspect.getsource(launch).replace("import numpy as np\n", "import numpy as np\nimport tilewright as tw\n"),
            "",
            self.source,
            "",
            f"kernel = kernel.options(**{self.options})",
            "arguments = {",
            *(f"    {name!r}: {value!r}," for name, value in self.arguments.items()),
            "}",
        ]
        if stage == "compiler":
            lines.append(f"print(kernel.compile(*allocate(arguments)[1], target={self.target!r}).asm)")
        else:
            lines.append(f"memories = launch(kernel, arguments, {stage!r}, {self.target!r})")
        if witness:
            name, place, value = witness
            tolerances = f"rtol={self.tolerance}, atol={0 if self.rounding else self.tolerance}"
            lines.append(f"np.testing.assert_allclose(memories[{name!r}][{place}], float('{value}'), {tolerances})")
        return "\n".join(lines) + "\n"
