#!/usr/bin/env python3
"""Prints `perf script` text with N threads and N chains: a timer wakes one thread, and that two more.

Usage: many_threads.py N
"""
import itertools
import random
import sys
import zlib
from collections.abc import Iterator

IDLE = 0
FIRST_TID = 1000
CALLERS = 50
microseconds = itertools.count(10_000_000, 20)


def name_of(tid: int) -> str:
    return "swapper" if tid == IDLE else f"t{tid}"


def event(tid: int, cpu: int, fields: str, kernel: list[str], own: str | None) -> str:
    lines = [f"{name_of(tid)} {tid}/{tid} [{cpu:03}] {next(microseconds) / 1e6:.6f}: sched:{fields}"]
    lines += [f"\tffffffff81{zlib.crc32(function.encode()) >> 8:06x} {function} ([kernel.kallsyms])" for function in kernel]
    if own:
        caller = tid % CALLERS
        lines.append(f"\t{caller * 256 + len(own):16x} {own}{caller} (/opt/app)")
    return "\n".join(lines) + "\n\n"


def switch(cpu: int, old: int, new: int) -> str:
    state = "R" if old == IDLE else "S"
    fields = (f"sched_switch: prev_comm={name_of(old)} prev_pid={old} prev_prio=120 prev_state={state} ==> "
              f"next_comm={name_of(new)} next_pid={new} next_prio=120")
    return event(old, cpu, fields, ["__schedule"], None if old == IDLE else "receive")


def waking(cpu: int, waker: int, tid: int) -> str:
    fields = f"sched_waking: comm={name_of(tid)} pid={tid} prio=120 target_cpu={1 - cpu:03}"
    if waker == IDLE:
        return event(IDLE, cpu, fields, ["try_to_wake_up", "hrtimer_wakeup", "asm_sysvec_apic_timer_interrupt"], None)
    return event(waker, cpu, fields, ["try_to_wake_up"], "send")


def chain(tids: list[int]) -> Iterator[str]:
    yield waking(1, IDLE, tids[0])
    for step, tid in enumerate(tids):
        yield switch(step % 2, IDLE, tid)
        yield from (waking(step % 2, tid, following) for following in tids[step + 1:step + 2])
        yield switch(step % 2, tid, IDLE)


def main(count: int) -> None:
    pick = random.Random(1)
    for _ in range(count):
        sys.stdout.writelines(chain(pick.sample(range(FIRST_TID, FIRST_TID + count), 3)))


main(int(sys.argv[1]))
