"""bench.py STATEFIX TOOLS [PART...]: measures statefix beside the native tools.

The parts are peers, rules, stacks, moto, probes and sweep; the default is all.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

import bench_states

SIZES = [int(size) for size in os.environ.get("BENCH_SIZES", "1000 10000 100000").split()]
PEER_TIMEOUT = 150
PRUNE = ["prune", "--parent-missing", "--yes"]
ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Sample:
    seconds: float
    megabytes: float = 0
    finished: bool = True

    def __str__(self) -> str:
        return (
            f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"
            if self.finished
            else f"over {self.seconds:.0f} s"
        )


class Bench:
    def __init__(self, program: Path, tools: Path, directory: Path) -> None:
        self.program, self.tools, self.directory = str(program), tools, directory
        self.work = directory / "work"
        self.env = {
            **os.environ,
            "PATH": f"{tools}/conda/bin:{tools}/pulumi/bin:{os.environ['PATH']}",
            "PULUMI_BACKEND_URL": f"file://{self.work}",
            "PULUMI_CONFIG_PASSPHRASE": "password",
            "PULUMI_HOME": str(directory / "pulumi-home"),
        }

    def run(self, command: Sequence[str], codes: Sequence[int] = (0,)) -> Sample:
        usage = self.directory / "usage"
        wrapped = [
            "/usr/bin/time",
            "-q",
            "-f",
            "%M",
            "-o",
            str(usage),
            "timeout",
            str(PEER_TIMEOUT),
            *command,
        ]
        start = time.perf_counter()
        result = subprocess.run(
            wrapped, cwd=self.work, env=self.env, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if result.returncode not in (*codes, 124):
            sys.exit(
                f"{command[:4]} exited"
                f" {result.returncode}:\n{result.stdout[-2000:]}{result.stderr[-2000:]}"
            )
        return Sample(seconds, int(usage.read_text()) * 1024 / 1e6, result.returncode != 124)

    def measure(
        self,
        prepare: Callable[[], object],
        command: Sequence[str],
        runs: int,
        codes: Sequence[int] = (0,),
    ) -> Sample:
        samples = []
        for _ in range(runs):
            prepare()
            samples.append(self.run(command, codes))
        seconds = statistics.median(sample.seconds for sample in samples)
        return Sample(seconds, max(sample.megabytes for sample in samples), samples[0].finished)

    def generate(self, format: str, size: int, rule: str = "mixed") -> bench_states.Generated:
        make = bench_states.terraform if format == "terraform" else bench_states.pulumi
        return make(self.directory / f"{format}.original", size, rule)

    def lay_out(self, format: str, state: bench_states.Generated) -> str:
        """Puts a fresh copy where the native tool looks for it, and returns its path."""
        shutil.rmtree(self.work, ignore_errors=True)
        path = self.work / (
            "terraform.tfstate" if format == "terraform" else ".pulumi/stacks/bench/dev.json"
        )
        path.parent.mkdir(parents=True)
        shutil.copyfile(state.path, path)
        if format == "pulumi":
            (self.work / ".pulumi/meta.yaml").write_text("version: 1\n")
            (self.work / "Pulumi.yaml").write_text("name: bench\nruntime: yaml\n")
        os.sync()
        return str(path)

    def check_removed(self, path: str, size: int) -> None:
        """A tool that removed something else would not be a peer."""
        scan = subprocess.run(
            [self.program, "scan", "--offline", "--format", "json", path], capture_output=True
        )
        left = json.loads(scan.stdout)["states"][0]["resources"]
        if left != size - size // 10:
            sys.exit(f"{left} of {size} resources are left in {path}")

    def own(
        self, format: str, size: int, state: bench_states.Generated, runs: int
    ) -> tuple[Sample, Sample]:
        path = self.lay_out(format, state)
        flags = [*state.flags, "--allow-unknown", path]
        scan = self.measure(lambda: None, [self.program, "scan", *flags], runs, [2])
        prune = self.measure(
            lambda: self.lay_out(format, state), [self.program, *PRUNE, *flags], runs
        )
        self.check_removed(path, size)
        return scan, prune

    def peers(self) -> None:
        print(
            "| Format | Resources | File | Peers | Prune | Times as fast | Scan | Times as fast |"
            " Memory / file |"
        )
        print("|---|---|---|---|---|---|---|---|---|")
        for format in bench_states.RULES:
            for size in SIZES:
                state = self.generate(format, size)
                scan, prune = self.own(format, size, state, 5)
                commands = [[tool, "state", "rm", *state.doomed] for tool in ("terraform", "tofu")]
                if format == "pulumi":
                    commands = [
                        [
                            "pulumi",
                            "state",
                            "delete",
                            "--target-dependents",
                            "--yes",
                            "--stack",
                            "dev",
                            state.doomed[0],
                        ]
                    ]
                peers = {}
                for command in commands:
                    peers[command[0]] = self.measure(
                        lambda: self.lay_out(format, state), command, 1 if size > 10000 else 5
                    )
                    if peers[command[0]].finished:
                        self.check_removed(
                            str(
                                next(self.work.glob("**/dev.json"), self.work / "terraform.tfstate")
                            ),
                            size,
                        )
                best = min(sample.seconds for sample in peers.values())
                megabytes = state.path.stat().st_size / 1e6
                listed = "; ".join(f"{tool} {sample}" for tool, sample in peers.items())
                row = (
                    f"| {format} | {size:,} | {megabytes:.0f} MB | {listed} | {prune} |"
                    f" {best / prune.seconds:.0f} |"
                )
                print(
                    f"{row} {scan.seconds:.3g} s | {best / scan.seconds:.0f} |"
                    f" {prune.megabytes / megabytes:.2f} |",
                    flush=True,
                )

    def rules(self) -> None:
        small, large = SIZES[-1] // 10, SIZES[-1]
        print(
            f"| Format | Rule | Prune {small:,} | Prune {large:,} | Ratio | Scan ratio | Memory /"
            " file |"
        )
        print("|---|---|---|---|---|---|---|")
        for format, rules in bench_states.RULES.items():
            for rule in rules:
                scan, prune = self.own(format, small, self.generate(format, small, rule), 5)
                state = self.generate(format, large, rule)
                big_scan, big = self.own(format, large, state, 3)
                ratios = (
                    f"{big.seconds / prune.seconds:.1f} | {big_scan.seconds / scan.seconds:.1f}"
                )
                share = big.megabytes * 1e6 / state.path.stat().st_size
                print(
                    f"| {format} | {rule} | {prune.seconds:.3g} s | {big.seconds:.3g} s | {ratios}"
                    f" | {share:.2f} |",
                    flush=True,
                )

    def stacks(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()
        originals = [self.generate(format, 500, "provider").path for format in bench_states.RULES]
        for index in range(200):
            shutil.copyfile(originals[index % 2], self.work / f"stack{index}.json")
        sample = self.measure(
            lambda: None, [self.program, "scan", "--offline", "--recursive"], 3, [3]
        )
        print(f"200 stacks of 500 resources, offline, in one call: {sample}")

    def moto(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()
        lab = str(ROOT / "tests/real/lab.sh")
        self.env.update(LAB_ENV=str(self.tools / "conda"), LAB_DIR=str(self.directory / "lab"))
        self.run([lab, "start", "moto"])
        in_lab = ["bash", "-c", '. "$LAB_DIR/env" && exec "$@"', "lab"]
        try:
            self.lay_out_instances(in_lab)
            peer = self.run([*in_lab, "terraform", "plan", "-refresh-only"])
            own = self.measure(lambda: None, [*in_lab, self.program, "scan"], 5)
        finally:
            self.run([lab, "stop"])
        print(
            f"200 instances on moto: terraform plan -refresh-only {peer.seconds:.3g} s; scan"
            f" {own.seconds:.3g} s; {peer.seconds / own.seconds:.0f} times as fast"
        )

    def script(self, name: str, *arguments: str) -> None:
        command = [sys.executable, "-B", str(ROOT / "scripts" / name), self.program, *arguments]
        subprocess.run(command, check=True)

    def lay_out_instances(self, in_lab: list[str]) -> None:
        (self.work / "main.tf").write_text(
            'resource "aws_instance" "vm" {\ncount = 200\nami = "ami-12c6146b"\ninstance_type ='
            ' "t3.micro"\n}\nresource "terraform_data" "agent" {\ncount = 200\ninput ='
            " aws_instance.vm[count.index].id\n}\n"
        )
        self.run([*in_lab, "terraform", "init"])
        self.run([*in_lab, "terraform", "apply", "-auto-approve", "-parallelism=100"])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(directory))
        parts: dict[str, Callable[[], None]] = {
            "peers": bench.peers,
            "rules": bench.rules,
            "stacks": bench.stacks,
            "moto": bench.moto,
            "probes": lambda: bench.script("bench_probes.py"),
            "sweep": lambda: bench.script("bench_sweep.py", str(bench.tools)),
        }
        for name in sys.argv[3:] or parts:
            parts[name]()
            print(flush=True)


if __name__ == "__main__":
    main()
