"""Times `statefix sweep` against a real API server of its own that has many CRDs.

Usage: scripts/isolate.sh python3 scripts/bench_sweep.py build/statefix TOOLS [CRDS]
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAB = Path(__file__).resolve().parents[1] / "tests/real/lab.sh"
RUNS = 5
IN_USE = 3  # every third definition has an object


def definition(number: int) -> dict[str, object]:
    group = f"g{number // 10}.example.com"
    field = {"type": "string", "description": "A field of an ordinary operator's kind. " * 5}
    schema = {"type": "object", "properties": {f"field{i}": field for i in range(50)}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"k{number}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": f"k{number}s", "kind": f"K{number}"},
            "versions": [version],
        },
    }


def instance(number: int) -> dict[str, object]:
    version = f"g{number // 10}.example.com/v1"
    return {"apiVersion": version, "kind": f"K{number}", "metadata": {"name": "one"}}


def measure(program: Path, kubectl: Path, directory: str, env: dict[str, str], count: int) -> None:
    def run(*command: object, input: str = "", code: int = 0) -> str:
        words = [str(word) for word in command]
        result = subprocess.run(
            words, input=input, cwd=directory, env=env, text=True, capture_output=True
        )
        if result.returncode != code:
            sys.exit(f"{words} ended with {result.returncode}:\n{result.stderr}")
        return result.stdout

    def create(items: list[dict[str, object]]) -> None:
        document = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        run(kubectl, "create", "--validate=false", "-f", "-", input=document)

    run(program, "baseline", "--out", "baseline.json")
    create([definition(number) for number in range(count)])
    while run(kubectl, "api-resources", "-o", "name").count(".example.com") < count:
        time.sleep(1)
    used = range(0, count, IN_USE)
    create([instance(number) for number in used])

    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        report = run(
            program, "sweep", "--since=baseline.json", "--min-age=0", "--format=json", code=2
        )
        seconds.append(time.perf_counter() - start)
        summary = json.loads(report)["summary"]
        if (summary["delete"], summary["undecided"]) != (count - len(used), len(used)):
            sys.exit(f"the sweep found something else: {summary}")
    print(
        f"{count} CRDs, {len(used)} in use: first run {seconds[0]:.2f} s, "
        f"median of {RUNS} {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    )


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    program, conda = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve() / "conda"
    count = int(sys.argv[3]) if len(sys.argv) == 4 else 300
    with tempfile.TemporaryDirectory() as directory:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": directory,
            "LAB_ENV": str(conda),
            "LAB_DIR": directory,
            "KUBECONFIG": f"{directory}/kube1/config",
        }
        try:
            subprocess.run([LAB, "start", "kube1"], env=env, check=True, stdout=subprocess.DEVNULL)
            measure(program, conda / "bin/kubectl", directory, env, count)
        finally:
            subprocess.run([LAB, "stop", "kube1"], env=env, check=True)


if __name__ == "__main__":
    main()
