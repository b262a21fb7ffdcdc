"""Times a scan of many parents that cannot be batched, behind a slow loopback stand-in.

Usage: bench_probes.py STATEFIX [PARENTS] [LATENCY_MS]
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

from aws_standin import Aws, Request

RUNS = 3
CREATED = "2024-01-02T03:04:05Z"


def resource(type: str, name: str, attributes: dict[str, str]) -> dict[str, object]:
    return {
        "mode": "managed",
        "type": type,
        "name": name,
        "provider": 'provider["example.com/bench/aws"]',
        "instances": [{"schema_version": 0, "attributes": attributes}],
    }


def make_state(aws: Aws, names: list[str]) -> str:
    """EKS describes one cluster in a call. Each holds a node group."""
    resources = []
    for name in names:
        arn = f"arn:aws:eks:{aws.region}:{aws.account}:cluster/{name}"
        cluster = {"name": name, "arn": arn, "created_at": CREATED}
        resources.append(resource("aws_eks_cluster", name, cluster))
        resources.append(resource("aws_eks_node_group", name, {"cluster_name": name}))
    return json.dumps({"version": 4, "serial": 1, "lineage": "bench", "resources": resources})


def time_scan(program: str, aws: Aws, state: Path, expected: list[str]) -> float:
    environment = {**aws.environment(), "PATH": os.environ["PATH"], "HOME": str(state.parent)}
    command = [program, "scan", state.name, "--format", "json"]
    started = time.monotonic()
    result = subprocess.run(command, cwd=state.parent, env=environment, capture_output=True)
    elapsed = time.monotonic() - started
    parents = json.loads(result.stdout)["states"][0]["parents"]
    if sorted(parent["verdict"] for parent in parents) != sorted(expected):
        sys.exit("the scan did not reach the right verdicts")
    return elapsed


def main() -> None:
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    latency = int(sys.argv[3]) if len(sys.argv) > 3 else 50
    names = [f"cluster{number}" for number in range(count)]

    def delay(request: Request) -> None:
        time.sleep(latency / 1000)

    aws = Aws()
    aws.intercept = delay
    print(f"{count} parents, {latency} ms of latency, median of {RUNS} runs\n")
    print("| Gone | Requests | Seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        state = Path(directory, "bench.tfstate")
        state.write_text(make_state(aws, names))
        for gone in (0, count // 10, count):
            aws.clusters = {name: CREATED for name in names[: count - gone]}
            aws.requests.clear()
            expected = ["gone"] * gone + ["present"] * (count - gone)
            times = [time_scan(program, aws, state, expected) for _ in range(RUNS)]
            print(f"| {gone} | {len(aws.requests) // RUNS} | {statistics.median(times):.2f} |")
    aws.close()


if __name__ == "__main__":
    main()
