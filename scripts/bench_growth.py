"""bench_growth.py STATEFIX: shapes whose cost could grow faster than they do, at two sizes."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from bench_states import parent_values

Entries = list[dict[str, Any]]


def resource(address: str, instances: list[dict[str, Any]], after: list[str]) -> dict[str, Any]:
    type, name = address.split(".")
    return {
        "mode": "managed",
        "type": type,
        "name": name,
        "provider": f'provider["example.com/bench/{type.partition("_")[0]}"]',
        "instances": [
            {"index_key": key, "attributes": values, "dependencies": after}
            for key, values in enumerate(instances)
        ],
    }


def cluster(after: list[str]) -> dict[str, Any]:
    return resource("aws_eks_cluster.main", [parent_values("main", 0, False)], after)


def many_hosts(scale: int, directory: Path) -> tuple[Entries, list[str]]:
    """Each provisioner may have run on any of the hosts."""
    count = 300 * scale
    hosts = [parent_values("web", number, True) for number in range(count)]
    runs = [{"id": str(number)} for number in range(count)]
    return [
        resource("aws_instance.web", hosts, []),
        resource("null_resource.run", runs, ["aws_instance.web"]),
    ], ["--all"]


def long_lists(scale: int, directory: Path) -> tuple[Entries, list[str]]:
    """The size is the number of edges: a million at the larger."""
    count = round(316.3 * scale**0.5)
    roles = [f"aws_iam_role.r{number}" for number in range(count)]
    after = ["aws_eks_cluster.main", *roles]
    return [
        cluster([]),
        *(resource(role, [{"id": role}], ["aws_eks_cluster.main"]) for role in roles),
        *(resource(f"helm_release.r{n}", [{"id": str(n)}], after) for n in range(count)),
    ], ["--assume-gone", "aws_eks_cluster.main"]


def many_exclusions(scale: int, directory: Path) -> tuple[Entries, list[str]]:
    """A third each are addresses, globs, and addresses that match nothing."""
    count, after = 5000 * scale, ["aws_eks_cluster.main"]
    forms = ("helm_release.r{}x", "helm_release.r{}x*", "aws_s3_bucket.former{}")
    patterns = [forms[number % 3].format(number) for number in range(count // 10)]
    (directory / "statefix.yaml").write_text(json.dumps({"exclude": patterns}))
    releases = (resource(f"helm_release.r{n}x", [{"id": str(n)}], after) for n in range(count))
    return [cluster([]), *releases], ["--assume-gone", "aws_eks_cluster.main"]


def measure(
    program: str, shape: Callable[[int, Path], tuple[Entries, list[str]]], scale: int
) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as name:
        directory, seconds = Path(name), []
        resources, flags = shape(scale, directory)
        state = {"version": 4, "serial": 1, "lineage": "bench", "resources": resources}
        (directory / "terraform.tfstate").write_text(json.dumps(state))
        for _ in range(5):
            start = time.perf_counter()
            result = subprocess.run(
                [program, "scan", "--offline", *flags], cwd=directory, capture_output=True
            )
            seconds.append(time.perf_counter() - start)
            if result.returncode not in (2, 3):
                sys.exit(f"{shape.__name__}: {result.stderr.decode()}")
        return statistics.median(seconds), len(result.stdout)


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    print("| Shape | Scan | Ten times the size | Ratio | Output then |\n|---|---|---|---|---|")
    for shape in (many_hosts, long_lists, many_exclusions):
        (small, _), (large, printed) = (measure(program, shape, scale) for scale in (1, 10))
        cells = f"{small:.3f} s | {large:.3f} s | {large / small:.1f} | {printed / 1e6:.2f} MB"
        print(f"| {shape.__name__.replace('_', ' ')} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
