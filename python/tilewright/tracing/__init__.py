"""Turns a Python function into IR by running it.

CPython runs the kernel on stand-ins for its arguments, and each operation on them appends to the
IR. Only what an object cannot overload is rewritten first (`rewriter`): control flow becomes calls
into `statements`, with each arm or body a nested function. On compile-time values those calls do
what Python would. On run-time values they run every arm into a block of its own, and look at which
variables changed (`merging`).

The IR holds only for the Python state that the trace read. A `Snapshot` watches what can be reached
from the kernel and seen into. What traced code asks of anything else, such as the environment or a
tensor, is recorded as a question (`opaque`, `reads`), and asked again at each call.
"""
