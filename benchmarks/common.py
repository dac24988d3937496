"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("EVENSCAN_SHARED", ROOT.parent / "shared"))
DATA = SHARED / "data"
THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA")


def best_time(work, repeats):
    """The shortest of several runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_mb():
    """This process's peak resident memory (Linux). Unlike getrusage, it omits the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def in_fresh_process(module, *arguments, one_core=False, environment=None):
    """Run a benchmark's worker, and return the JSON on the last line that it prints."""
    threads = {f"{name}_NUM_THREADS": "1" for name in THREAD_SETTINGS} if one_core else {}
    core = {min(os.sched_getaffinity(0))}
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | threads | (environment or {}),
        preexec_fn=(lambda: os.sched_setaffinity(0, core)) if one_core else None,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def print_table(title, header, rows):
    print(f"\n## {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
