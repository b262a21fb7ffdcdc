"""The native tools accept what statefix makes of random states."""

import json

import pytest
from aws_standin import Aws
from real.pulumi_lab import PulumiLab
from support.random_states import make_world, serve

SAMPLE = range(12)


def pruned(sf, format, name):
    """Yields the report for each world of the sample that had something to remove."""
    aws = Aws()
    for world in (make_world(seed, format) for seed in SAMPLE):
        serve(world, aws)
        path = sf.write(name, world.text)
        report = sf.prune(
            path, "--include-probable", "--snapshot-dir", f"undo{id(world)}", env=aws.environment()
        )
        if report.remove:
            yield report
    aws.close()


@pytest.mark.parametrize("tool", ["terraform", "tofu"])
def test_terraform_lists_exactly_the_survivors(sf, lab, tool):
    count = 0
    for count, report in enumerate(pruned(sf, "terraform", "terraform.tfstate"), 1):
        listed = set(lab.run(tool, "state", "list", cwd=sf.directory).stdout.splitlines())
        assert (
            len(listed) == report.state["resources"] - len(report.remove)
            and not listed & report.remove
        )
    assert count > 3


def test_pulumi_imports_them_with_its_integrity_check(sf, lab):
    count, path = 0, sf.directory / "stack.json"
    with PulumiLab(sf.directory, lab.env, lab.pulumi_bin) as pulumi:
        for count, report in enumerate(pruned(sf, "pulumi", "stack.json"), 1):
            export = json.loads(path.read_text())
            export["deployment"]["secrets_providers"] = json.loads(pulumi.export())["deployment"][
                "secrets_providers"
            ]
            path.write_text(json.dumps(export))
            pulumi.pulumi("stack", "import", "--file", path, check=True)
            assert len(pulumi.resources()) == report.state["resources"] - len(report.remove)
        assert count > 3
        export["deployment"]["resources"][-1]["dependencies"] = [
            "urn:pulumi:dev::shop::x:i:T::missing"
        ]
        path.write_text(json.dumps(export))
        assert pulumi.pulumi("stack", "import", "--file", path).returncode != 0
