#!/usr/bin/env python3
"""Installs real programs, records each with no flags, and grades the first finding against its cause.

It needs Debian 12, root, npm and micromamba, and takes about ten minutes a run. See install.sh.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES, Case

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
PERIOD_TOLERANCE = 0.1
DISPLAY = ":87"


def record(case: Case, wakegraph: Path, trace: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, open(trace.with_suffix(".log"), "w") as log:
        os.chmod(folder, 0o777)
        for name, text in case.files.items():
            Path(folder, name).write_text(text)
        # Some programs end when their input does.
        silence, _open_end = os.pipe()
        where = {"cwd": folder, "stdin": silence, "stdout": log, "stderr": log, "shell": True}
        subprocess.run(case.setup, check=True, **where)
        recorder = f"{wakegraph} record -o {trace} --duration {case.seconds}"
        if not case.is_running:
            subprocess.run(f"{recorder} -- {case.command}", check=True, **where)
            return
        with subprocess.Popen(f"exec {case.command}", **where) as program:
            try:
                time.sleep(3)
                subprocess.run(f"{recorder} -p {program.pid}", check=True, **where)
            finally:
                program.send_signal(signal.SIGTERM)


def grade(case: Case, findings: list[dict]) -> str:
    """`named` or `no name` are right. `WRONG` is another function or period, and `MISSED` says too little."""
    if not findings:
        return "MISSED"
    first = findings[0]
    period = first["period_ms"]
    is_near = [abs(period / ms - 1) <= PERIOD_TOLERANCE for ms in case.periods_ms if period]
    if is_near and not any(is_near):
        return "WRONG"
    is_named = re.search(case.cause, first["text"])
    if not is_named and first["code"] and "+0x" not in first["code"]["function"]:
        return "WRONG"
    if case.periods_ms and not period or not re.search(case.says, first["text"]):
        return "MISSED"
    return "named" if is_named else "no name" if case.lacks_names else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases to run; all by default")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--wakegraph", type=Path, help="the program to grade; a release build by default")
    parser.add_argument("--programs", type=Path, default=Path("/opt/wakegraph-real-programs"))
    parser.add_argument("--traces", type=Path, default=PROJECT / "target/real-programs")
    parser.add_argument("--again", action="store_true", help="grade the traces of the last time")
    parser.add_argument("--verbose", action="store_true", help="print every finding")
    options = parser.parse_args()

    if not options.wakegraph:
        subprocess.run(["cargo", "build", "--release"], cwd=PROJECT, check=True)
    wakegraph = (options.wakegraph or PROJECT / "target/release/wakegraph").resolve()
    subprocess.run([HERE / "install.sh", options.programs], check=True)
    options.traces.mkdir(parents=True, exist_ok=True)
    os.environ.update(REAL=str(options.programs), SMALL=str(PROJECT / "fixtures/programs"), DISPLAY=DISPLAY, TERM="xterm")
    os.environ["PATH"] += f":{options.programs}/rbspy/bin"

    grades = []
    with subprocess.Popen([shutil.which("Xvfb"), DISPLAY, "-nolisten", "tcp"]) as screen:
        try:
            for case in [case for case in CASES if case.name in options.names or not options.names]:
                for run in range(options.runs):
                    trace = options.traces.resolve() / f"{case.name}-{run}.trace"
                    if not options.again:
                        record(case, wakegraph, trace)
                    findings = json.loads(subprocess.check_output([wakegraph, "summary", "--json", "-q", trace]))["findings"]
                    grades.append(grade(case, findings))
                    texts = [finding["text"] for finding in findings[: None if options.verbose else 1]]
                    print(f"{case.name:16} {grades[-1]:8}", f"\n{'':26}".join(texts), flush=True)
        finally:
            screen.terminate()
    print(", ".join(f"{grades.count(kind)} {kind}" for kind in sorted(set(grades))))
    return any(kind.isupper() for kind in grades)


if __name__ == "__main__":
    sys.exit(main())
