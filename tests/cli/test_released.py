"""What a release stored opens in every later one. Never regenerate these files; add new ones."""

import json

import pytest


@pytest.fixture(autouse=True)
def stored(sf):
    sf.directory = sf.copy("released/1")
    sf.env["STATEFIX_SNAPSHOT_KEY"] = "released"


@pytest.mark.parametrize(
    "name, resources", [("stack.json", 5), ("terraform.tfstate", 3), ("large.tfstate", 4)]
)
def test_snapshots_of_format_1_plain_sealed_and_packed(sf, name, resources):
    flags = (name, "--snapshot-dir", "snapshots")
    assert [snapshot["action"] for snapshot in sf.json("history", *flags)["snapshots"]] == ["prune"]
    sf("rollback", "--yes", *flags, code=0)
    assert sf.scan(*flags, "--offline").state["resources"] == resources


def test_a_plan_of_format_1(sf):
    sf("prune", "--plan", "plan.json", "--yes", code=0)
    pruned = [
        json.loads((sf.directory / name).read_text()) for name in ("planned.json", "stack.json")
    ]
    assert pruned[0] == pruned[1]
