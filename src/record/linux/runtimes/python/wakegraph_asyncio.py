"""Tells `wakegraph record` which function each of asyncio's callbacks runs.

announcements.rs describes how, and has the same mark.
"""

from __future__ import annotations

import os
import sys
from time import monotonic

MARK = 0x5747_0000
# A busy loop announces one callback in this many seconds, once it has used up its burst.
SECONDS_EACH = 0.001
BURST_SECONDS = 0.1
MAX_NAMES = 30_000
MAX_AWAITS = 64
MAX_WRAPPERS = 4
# A method that calls an attribute of such a name is a framework's wrapper. timers.rs has them too.
CALLBACK_NAMES = ("callback", "func", "function", "fn", "target")


STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# The recorder reads these from memory, so none is ever dropped.
names: dict[tuple[str, str, int], bytes] = {}
budget_time = 0.0


def rank(code: object) -> int:
    """2 for the program's own code, 1 for a package's, and 0 for Python's."""
    if "-packages" + os.sep in code.co_filename:
        return 1
    return 0 if code.co_filename.startswith(STANDARD_LIBRARY) else 2


def function_behind(callback: object) -> object | None:
    """The code that calling it gets to, through a `partial` and a package's wrapper."""
    # asyncio has loaded these by now, and a program without it is spared them.
    from functools import partial
    from inspect import getattr_static
    from types import FunctionType, MethodType

    code = None
    for _ in range(MAX_WRAPPERS):
        if isinstance(callback, partial):
            callback = callback.func
            continue
        function = callback.__func__ if isinstance(callback, MethodType) else callback
        if not isinstance(function, FunctionType):
            break
        code = function.__code__
        names = [name for name in code.co_names if name.lstrip("_") in CALLBACK_NAMES]
        if rank(code) == 2 or function is callback or not names:
            break
        # This runs none of the program's code, as a property would.
        callback = getattr_static(callback.__self__, names[0], None)
    return code


def place_of(callback: object, arguments: tuple) -> tuple[object, int] | None:
    """The code and line at which a task goes on, or those of the function that is to be called."""
    task = getattr(callback, "__self__", None)
    if not hasattr(type(task), "get_coro"):
        codes = filter(None, map(function_behind, (callback, *arguments[:1])))
        code = max(codes, key=rank, default=None)
        return (code, code.co_firstlineno) if code and rank(code) else None
    best = None
    coroutine = task.get_coro()
    for _ in range(MAX_AWAITS):
        frame = getattr(coroutine, "cr_frame", None)
        if frame is None:
            break
        if rank(frame.f_code) >= (rank(best[0]) if best else 1):
            best = (frame.f_code, frame.f_lineno)
        coroutine = coroutine.cr_await
    return best


def announce(handle: object) -> None:
    place = place_of(handle._callback, handle._args)
    if not place:
        return
    code, line = place
    key = (getattr(code, "co_qualname", code.co_name), code.co_filename, line)
    if key not in names and len(names) < MAX_NAMES:
        names[key] = os.fsencode("py::%s:%s:%d" % key)
    if key in names:
        os.access(names[key], MARK)


class AnnouncingRun:
    """Takes the place of `Handle._run`.

    It announces when the loop looks that method up, so it is in no stack or traceback of a callback.
    """

    def __init__(self, run: object) -> None:
        self.run = run

    def __get__(self, handle: object, owner: type | None = None) -> object:
        global budget_time
        now = monotonic()
        if handle is not None and now >= budget_time:
            budget_time = max(budget_time, now - BURST_SECONDS) + SECONDS_EACH
            try:
                announce(handle)
            except Exception:
                # The program must run as it would without us.
                pass
        return self.run.__get__(handle, owner)


class WrapOnImport:
    """Waits for the program to import asyncio, as that is slow to load."""

    def find_spec(self, name: str, path: object, target: object = None) -> object:
        if name != "asyncio.events":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: object) -> None:
                execute(module)
                if module.__name__ == name:
                    module.Handle._run = AnnouncingRun(module.Handle._run)

            spec.loader.exec_module = execute_and_wrap
        return spec


def install() -> None:
    sys.meta_path.insert(0, WrapOnImport())
