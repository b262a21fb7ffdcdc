"""What a release stored opens in every later one. Never regenerate these files; add new ones."""

import json

import pytest
from support.fake_cluster import Cluster
from support.sweeps import DELETE, Sweep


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


@pytest.fixture
def kube(sf):
    server = Cluster()
    server.add("Namespace", "empty")
    server.webhook("dead", "gone/hook")
    for (kind, path), stored_object in server.objects.items():
        stored_object["metadata"]["uid"] = f"uid-{kind}-{path}"
    sf.env["KUBECONFIG"] = sf.write("kubeconfig", server.kubeconfig())
    yield server
    server.close()


def test_a_baseline_of_format_1(sf, kube):
    kube.add("Namespace", "later")
    fates = Sweep(sf, "--context", "test", "--since", "baseline.json").fates
    assert fates["Namespace/later"] == "delete" and fates.get("Namespace/empty") != "delete"


def test_a_sweep_plan_of_format_1(sf, kube):
    kube.webhook("later", "gone/hook")
    Sweep(sf, "--plan", "sweep-plan.json", *DELETE)
    assert kube.writes == ["DELETE dead"]


def test_a_sweep_snapshot_of_format_1(sf):
    shown = sf("sweep", "--show", "last", "--snapshot-dir", "sweep-snapshots", code=0).stdout
    assert "uid-ValidatingWebhookConfiguration-dead" in shown
    flags = ("--show", "last", "--snapshot-dir", "sweep-snapshots", "--format", "manifests")
    items = json.loads(sf("sweep", *flags, code=0).stdout)["items"]
    assert "dead" in [item["metadata"]["name"] for item in items]
