"""Python's settings in the processes that are kgtool's own. The library leaves its caller's alone."""

import atexit
import gc
import sys


def tune_interpreter() -> None:
    # Most jobs make millions of objects that stay alive, and collecting often would only rescan them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Else Python walks them all again as it ends, which takes up to a second.
    # With Python's own 5 ms, a library's thread stands idle that long whenever it needs the interpreter.
    sys.setswitchinterval(0.0005)
