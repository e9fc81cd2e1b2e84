from collections.abc import Sequence

DTYPES: tuple[str, ...]
HOST: int
UNKNOWN_GPU: int

class Parameter:
    name: str
    dtype: str
    is_array: bool
    rank: int
    written: bool
    #: The contiguous axis, `aligned` and `whole`.
    facts: tuple[int | None, bool, bool]

class Executable:
    target: str
    assembly: str
    binary: bytes
    remarks: list[str]
    def __init__(self, artifact: object) -> None: ...
    def serialize(self) -> bytes: ...

class Call:
    device: int
    def __init__(self, values: list[object]) -> None: ...
    def key(self) -> bytes: ...
    def parameters(self) -> list[Parameter]: ...
    def is_narrow(self) -> bool: ...
    def is_disjoint(self, written: Sequence[int]) -> bool: ...
    def find_read_only(self, written: Sequence[int]) -> int | None: ...
    def launch(self, executable: Executable) -> None: ...

def target_of(device: int) -> str: ...
