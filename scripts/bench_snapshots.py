"""Times a scan that reads every snapshot, as encrypted snapshots accumulate.

Usage: bench_snapshots.py STATEFIX [STATEFIX_THAT_MAKES_THE_SNAPSHOTS]
"""

from __future__ import annotations

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
COUNTS = (0, 1, 2, 20, 25)
RESOURCES = 1000


def make_state() -> str:
    """The namespace's cluster is in no state, so the search for it never ends early."""
    resources = [("thing_x", f"n{number}", {"id": str(number)}) for number in range(RESOURCES)]
    entries = [
        {
            "mode": "managed",
            "type": type,
            "name": name,
            "provider": f'provider["registry.terraform.io/hashicorp/{type.partition("_")[0]}"]',
            "instances": [{"attributes": attributes, "dependencies": ["aws_eks_cluster.lost"]}],
        }
        for type, name, attributes in [
            *resources,
            ("kubernetes_namespace", "app", {"metadata": [{"uid": "u"}]}),
        ]
    ]
    return json.dumps({"version": 4, "serial": 1, "lineage": "bench", "resources": entries})


def run(program: str, directory: str, *words: str) -> tuple[float, float, str]:
    """Returns the wall time, the processor time and standard error."""
    environment = {"HOME": directory, "STATEFIX_SNAPSHOT_KEY": "the benchmark's key"}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    result = subprocess.run(
        [program, *words, "--offline"],
        cwd=directory,
        env=environment,
        capture_output=True,
        text=True,
    )
    wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode == 1 or "was not used" in result.stdout:
        sys.exit(result.stdout + result.stderr)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result.stderr


def main() -> None:
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    program, maker = os.path.abspath(sys.argv[1]), os.path.abspath(sys.argv[-1])
    print("| Encrypted snapshots | Scan | Processor time |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "terraform.tfstate").write_text(make_state())
        for count in range(max(COUNTS) + 1):
            if count:
                gone = ("--assume-gone", f"thing_x.n{count}")
                run(maker, directory, "prune", "--parent-missing", "--yes", *gone)
            if count not in COUNTS:
                continue
            walls, times, traces = zip(
                *(run(program, directory, "scan", "--verbose") for _ in range(RUNS))
            )
            if traces[0].count("older state snapshot") != count:
                sys.exit(f"the scan did not read all {count} snapshots")
            print(
                f"| {count} | {statistics.median(walls):.2f} s | {statistics.median(times):.2f} s |"
            )


if __name__ == "__main__":
    main()
