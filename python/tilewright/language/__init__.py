"""The values and operations that a kernel is written with. Each appends to the current trace."""

# Tile's methods are implemented by the other modules, which need the class to exist.
from . import tile as tile
