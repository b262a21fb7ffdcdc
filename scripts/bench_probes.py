"""Times scans of parents behind loopback stand-ins that are slow, throttle or say nothing.

Usage: bench_probes.py STATEFIX [PARENTS] [LATENCY_MS]
"""

from __future__ import annotations

import json
import os
import resource as usage
import select
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from aws_standin import Aws, RateLimit, Reply, Request, query_error

RUNS = 3
CREATED = "2024-01-02T03:04:05Z"
ZONES, ZONES_PER_SECOND, ZONES_PER_PAGE = 200, 5, 100
DEAD_CLUSTERS, TIMEOUT_SECONDS = 50, 2


@dataclass
class Scan:
    verdicts: Counter[str]
    seconds: float
    cpu_seconds: float


def cpu_of_children() -> float:
    used = usage.getrusage(usage.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def scan(program: str, state: Path, variables: dict[str, str], *flags: str) -> Scan:
    environment = {**variables, "PATH": os.environ["PATH"], "HOME": str(state.parent)}
    command = [program, "scan", state.name, "--format", "json", *flags]
    started, cpu = time.monotonic(), cpu_of_children()
    result = subprocess.run(command, cwd=state.parent, env=environment, capture_output=True)
    seconds = time.monotonic() - started
    parents = json.loads(result.stdout)["states"][0]["parents"]
    return Scan(Counter(parent["verdict"] for parent in parents), seconds, cpu_of_children() - cpu)


def resource(type: str, name: str, attributes: dict[str, str]) -> dict[str, object]:
    return {
        "mode": "managed",
        "type": type,
        "name": name,
        "provider": 'provider["example.com/bench/aws"]',
        "instances": [{"schema_version": 0, "attributes": attributes}],
    }


def write_terraform(state: Path, resources: list[dict[str, object]]) -> None:
    document = {"version": 4, "serial": 1, "lineage": "bench", "resources": resources}
    state.write_text(json.dumps(document))


def slow_service(program: str, state: Path, count: int, latency: int) -> None:
    """EKS describes one cluster in a call. Each holds an access entry."""
    aws, names, resources = Aws(), [f"cluster{number}" for number in range(count)], []
    aws.intercept = lambda request: time.sleep(latency / 1000)
    for name in names:
        arn = f"arn:aws:eks:{aws.region}:{aws.account}:cluster/{name}"
        cluster = {"name": name, "arn": arn, "created_at": CREATED}
        resources.append(resource("aws_eks_cluster", name, cluster))
        resources.append(resource("aws_eks_access_entry", name, {"cluster_name": name}))
    write_terraform(state, resources)
    print(f"{count} parents, {latency} ms of latency, median of {RUNS} runs\n")
    print("| Gone | Requests | Seconds |\n|---|---|---|")
    for gone in (0, count // 10, count):
        aws.clusters = {name: CREATED for name in names[: count - gone]}
        aws.requests.clear()
        scans = [scan(program, state, aws.environment()) for _ in range(RUNS)]
        if any(one.verdicts != Counter(gone=gone, present=count - gone) for one in scans):
            sys.exit("the scan did not reach the right verdicts")
        seconds = statistics.median(one.seconds for one in scans)
        print(f"| {gone} | {len(aws.requests) // RUNS} | {seconds:.2f} |")
    aws.close()


class Route53(Aws):
    def __init__(self, zones: list[str], may_list: bool) -> None:
        super().__init__()
        self.zones, self.may_list = zones, may_list
        self.limit = RateLimit(ZONES_PER_SECOND, burst=ZONES_PER_SECOND)

    def answer(self, request: Request) -> Reply:
        if request.scope[3] != "route53":
            return super().answer(request)
        return self.limit(request) or (self.page if "?" in request.path else self.zone)(request)

    def zone(self, request: Request) -> Reply:
        id = request.path.rpartition("/")[2]
        if id not in self.zones:
            return query_error(404, "NoSuchHostedZone")
        return Reply(body=f"<R><HostedZone><Id>/hostedzone/{id}</Id></HostedZone></R>")

    def page(self, request: Request) -> Reply:
        if not self.may_list:
            return query_error(403, "AccessDenied")
        start = int(request.path.partition("marker=")[2] or 0)
        end = start + ZONES_PER_PAGE
        zones = "".join(
            f"<HostedZone><Id>/hostedzone/{id}</Id></HostedZone>" for id in self.zones[start:end]
        )
        more = f"<IsTruncated>true</IsTruncated><NextMarker>{end}</NextMarker>"
        rest = more if end < len(self.zones) else "<IsTruncated>false</IsTruncated>"
        return Reply(body=f"<R><HostedZones>{zones}</HostedZones>{rest}</R>")


def limited_service(program: str, state: Path) -> bool:
    ids = [f"Z{number}" for number in range(ZONES)]
    resources = [resource("aws_sns_topic", "t", {"arn": "arn:aws:sns:us-east-1:123456789012:t"})]
    for id in ids:
        zone = {"id": id, "arn": f"arn:aws:route53:::hostedzone/{id}"}
        resources.append(resource("aws_route53_zone", id, zone))
        resources.append(resource("aws_route53_record", id, {"zone_id": id}))
    write_terraform(state, resources)
    print(f"\n{ZONES} hosted zones behind {ZONES_PER_SECOND} requests a second\n")
    print("| May list | Gone | Unknown | Requests | Throttled | Seconds | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    right = True
    for may_list, gone in ((True, 0), (True, ZONES // 10), (False, ZONES // 10)):
        aws = Route53(ids[gone:], may_list)
        one = scan(program, state, aws.environment())
        right &= one.verdicts == Counter(gone=gone, present=ZONES - gone)
        print(
            f"| {'yes' if may_list else 'no'} | {gone} | {one.verdicts['unknown']} "
            f"| {len(aws.requests)} | {aws.limit.refused} | {one.seconds:.1f} "
            f"| {one.cpu_seconds:.2f} |"
        )
        aws.close()
    return right


def in_cluster(name: str) -> list[dict[str, object]]:
    """A provider that names its context, with a namespace that holds something."""

    def entry(type: str, outputs: dict[str, object]) -> dict[str, object]:
        urn = f"urn:pulumi:dev::bench::{type}::{name}"
        members = {"id": name, "inputs": outputs, "outputs": outputs}
        return {"urn": urn, "custom": True, "type": type, **members}

    provider = entry("pulumi:providers:kubernetes", {"context": name})
    entries = [provider]
    for kind, namespace in (("Namespace", ""), ("ConfigMap", "app")):
        metadata = {"name": "app", "uid": f"{name}-{kind}", "namespace": namespace}
        outputs = {"apiVersion": "v1", "kind": kind, "metadata": metadata}
        through = {"provider": f"{provider['urn']}::{name}"}
        entries.append({**entry(f"kubernetes:core/v1:{kind}", dict(outputs)), **through})
    return entries


def dead_clusters(program: str, state: Path) -> bool:
    names = [f"cluster{number}" for number in range(DEAD_CLUSTERS)]
    resources = [entry for name in names for entry in in_cluster(name)]
    state.write_text(json.dumps({"version": 3, "deployment": {"resources": resources}}))
    with ExitStack() as stack:
        silent = {n: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for n in names}
        urls = {name: f"https://127.0.0.1:{silent[name].getsockname()[1]}" for name in names}
        kubeconfig = {
            "clusters": [{"name": name, "cluster": {"server": urls[name]}} for name in names],
            "contexts": [{"name": name, "context": {"cluster": name}} for name in names],
        }
        path = state.with_name("kubeconfig")
        path.write_text(json.dumps(kubeconfig))
        one = scan(program, state, {"KUBECONFIG": str(path)}, "--timeout", f"{TIMEOUT_SECONDS}s")
        # A connection waits in the queue of each cluster that was really dialled.
        dialled = len(select.select(list(silent.values()), [], [], 0)[0])
    print(f"\n{DEAD_CLUSTERS} clusters that never answer, with --timeout {TIMEOUT_SECONDS}s\n")
    print("| Dialled | Seconds | Timeouts | CPU seconds |\n|---|---|---|---|")
    timeouts = one.seconds / TIMEOUT_SECONDS
    print(f"| {dialled} | {one.seconds:.1f} | {timeouts:.1f} | {one.cpu_seconds:.2f} |")
    return dialled == DEAD_CLUSTERS and one.verdicts == Counter(unknown=DEAD_CLUSTERS)


def main() -> None:
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    program = os.path.abspath(sys.argv[1])
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    latency = int(sys.argv[3]) if len(sys.argv) > 3 else 50
    with tempfile.TemporaryDirectory() as directory:
        state = Path(directory, "bench.json")
        slow_service(program, state, count, latency)
        if not all([limited_service(program, state), dead_clusters(program, state)]):
            sys.exit("a scan did not reach the right verdicts")


if __name__ == "__main__":
    main()
