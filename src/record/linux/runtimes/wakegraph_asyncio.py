"""Tells `wakegraph record` which function each of asyncio's callbacks runs.

announcements.rs describes how, and has the same constants.
"""

from __future__ import annotations

import os
import sys
from time import monotonic

FIRST_ADDRESS = 0x1000
END_ADDRESS = 0x8000
MARK = 0x5747_0000
# A busy loop announces one callback in this many seconds, once it has used up its burst.
SECONDS_EACH = 0.001
BURST_SECONDS = 0.1
MOST_AWAITS = 64

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

addresses: dict[tuple[object, int], int] = {}
budget_time = 0.0


def rank(code: object) -> int:
    """2 for the program's own code, 1 for a package's, and 0 for Python's."""
    if "-packages" + os.sep in code.co_filename:
        return 1
    return 0 if code.co_filename.startswith(STANDARD_LIBRARY) else 2


def place_of(callback: object) -> tuple[object, int] | None:
    """The code and line at which a task goes on, or those of a plain function."""
    task = getattr(callback, "__self__", None)
    if not hasattr(type(task), "get_coro"):
        code = getattr(getattr(callback, "func", callback), "__code__", None)
        return (code, code.co_firstlineno) if code and rank(code) else None
    best = None
    coroutine = task.get_coro()
    for _ in range(MOST_AWAITS):
        frame = getattr(coroutine, "cr_frame", None)
        if frame is None:
            break
        if rank(frame.f_code) >= (rank(best[0]) if best else 1):
            best = (frame.f_code, frame.f_lineno)
        coroutine = coroutine.cr_await
    return best


def add_to_map(code: object, line: int) -> int:
    """Lists a place in the perf map, and returns its made-up address."""
    address = FIRST_ADDRESS + len(addresses)
    name = getattr(code, "co_qualname", code.co_name)
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(f"/tmp/perf-{os.getpid()}.map", flags, 0o600), "wb") as perf_map:
        if os.fstat(perf_map.fileno()).st_uid == os.geteuid():
            perf_map.write(os.fsencode(f"{address:x} 1 py::{name}:{code.co_filename}:{line}\n"))
    return address


def announce(callback: object) -> None:
    place = place_of(callback)
    if place and place not in addresses and FIRST_ADDRESS + len(addresses) < END_ADDRESS:
        addresses[place] = add_to_map(*place)
    if place in addresses:
        os.access("", MARK | addresses[place])


def wrap(handle_class: type) -> None:
    run = handle_class._run

    def _run(handle: object) -> None:
        global budget_time
        now = monotonic()
        if now >= budget_time:
            budget_time = max(budget_time, now - BURST_SECONDS) + SECONDS_EACH
            try:
                announce(handle._callback)
            except Exception:
                # The program must run as it would without us.
                pass
        return run(handle)

    handle_class._run = _run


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
                    wrap(module.Handle)

            spec.loader.exec_module = execute_and_wrap
        return spec


def install() -> None:
    sys.meta_path.insert(0, WrapOnImport())
    os.register_at_fork(after_in_child=addresses.clear)
