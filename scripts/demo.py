"""demo.py STATEFIX: repairs a copy of a recorded stack, with a loopback stand-in for AWS."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from aws_standin import Aws

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures/pulumi/recorded/healthy/export.json"


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    aws = Aws()
    for entry in json.loads(FIXTURE.read_text())["deployment"]["resources"]:
        if entry["type"] == "aws:ec2/instance:Instance":
            aws.instances[entry["id"]] = "terminated"

    with tempfile.TemporaryDirectory() as directory:
        state = Path(shutil.copyfile(FIXTURE, Path(directory, "stack.json")))
        # None of the user's own credentials, profiles or proxies come along.
        env = {name: os.environ[name] for name in ("TERM", "NO_COLOR") if name in os.environ}
        env.update(aws.environment(), HOME=directory, PULUMI_CONFIG_PASSPHRASE="statefix-fixture")

        def step(story: str, code: int, *words: str) -> None:
            print(f"\n# {story}\n$ statefix {shlex.join(words)}", flush=True)
            if subprocess.run([program, *words], cwd=directory, env=env).returncode != code:
                sys.exit(f"demo: that should have exited {code}")

        step("Someone has terminated this stack's instance. What lived on it?", 2, "scan")
        step("Take that out of the state.", 0, "prune", "--parent-missing", "--yes")
        step("Nothing is left to do.", 0, "scan")
        step("Second thoughts?", 0, "rollback", "--yes")
        step("Each write has its snapshot.", 0, "history")
        if state.read_bytes() != FIXTURE.read_bytes():
            sys.exit("demo: the rollback did not restore the state")
    print(f"\nThe state is back, byte for byte. The program is {sys.argv[1]}.")


if __name__ == "__main__":
    main()
