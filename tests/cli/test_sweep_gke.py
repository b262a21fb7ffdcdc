"""What GKE's controllers leave on a network."""

import pytest
from support.fake_compute import NETWORK, PROJECT, REGION, ROOT, ZONE, Compute, reply
from support.states import Stack, State
from support.sweeps import DELETE, Sweep, just_now

TAG = "gke-blue-11111111-node"


def network_state():
    state = State()
    state.add("google_compute_network.main", {"id": NETWORK})
    return state


@pytest.fixture
def cloud(sf):
    server = Compute()
    server.connect(sf)
    server.blue = server.litter("blue", "1")
    sf.write("terraform.tfstate", network_state())
    yield server
    server.close()


@pytest.mark.parametrize("start", ["network", "cluster"])
def test_a_gone_clusters_objects_go_and_its_neighbours_stay(sf, cloud, start):
    if start == "cluster":
        stack = Stack()
        id = f"{PROJECT}/locations/us-east1/clusters/blue"
        stack.add("gcp:container/cluster:Cluster", "blue", {"network": "main"}, id=id)
        sf.write("terraform.tfstate", stack)
    cloud.litter("green", "2")
    cloud.clusters.append({"name": "green", "networkConfig": {"network": NETWORK}})
    cloud.litter("blue", "3", f"{PROJECT}/global/networks/other")
    cloud.rule("allow-monitoring", TAG)
    cloud.page_size = 5
    sweep = Sweep(sf, "terraform.tfstate", *DELETE, code=0)
    assert set(cloud.log) == cloud.blue and len(cloud.log) == 13
    staying = {
        row["name"]: row["made_by"] for row in sweep.document["blockers"] if row["fate"] == "keep"
    }
    if start == "network":
        assert staying.pop("firewall-rule/allow-monitoring") == "someone who left no mark"
        assert list(staying.values()) == ["the cluster green"] * 5


@pytest.mark.parametrize(
    "sign", ["listed", "cut short", "a node", "shared VPC", "zone down", "denied"]
)
def test_nothing_goes_while_the_cluster_may_be_alive(sf, cloud, sign):
    if sign in ("listed", "cut short"):
        cloud.clusters.append(
            {"name": "blue" if sign == "listed" else "blue-and-more", "network": "main"}
        )
    elif sign == "a node":
        cloud.add(ZONE, "instances", "node", tags={"items": [TAG]})
    elif sign == "shared VPC":
        cloud.project["xpnProjectStatus"] = "HOST"
    else:
        answer = reply({"missingZones": ["us-east1-b"]}) if sign == "zone down" else reply({}, 403)
        cloud.intercept = lambda request: request.path.endswith("/clusters") and answer
    Sweep(sf, *DELETE, code={"shared VPC": 2, "zone down": 3, "denied": 3}.get(sign, 0))
    assert cloud.log == []


@pytest.mark.parametrize("why", ["in state", "young", "used", "routes to an instance"])
def test_what_is_still_wanted_stays_with_all_that_it_uses(sf, cloud, why):
    pool = f"{PROJECT}/{REGION}/targetPools/a{'1' * 31}"
    state = network_state()
    if why == "in state":
        state.add("google_compute_target_pool.adopted", {"id": pool})
    elif why == "young":
        cloud.objects[pool]["creationTimestamp"] = just_now()
    elif why == "used":
        cloud.add(REGION, "forwardingRules", "by-hand", target=ROOT + pool)
    else:
        cloud.objects[pool]["instances"].append(cloud.add(ZONE, "instances", "vm"))
    sf.write("terraform.tfstate", state)
    Sweep(sf, *DELETE)
    assert {pool, f"{PROJECT}/global/httpHealthChecks/k8s-{'1' * 16}-node"} <= set(cloud.objects)
    assert any("networkEndpointGroups" in path for path in cloud.log)


def test_an_untraced_group_goes_only_from_a_network_with_no_machine(sf, cloud):
    for path in [path for path in cloud.objects if "networkEndpointGroups" not in path]:
        del cloud.objects[path]
    cloud.add("global", "firewalls", "k8s-by-hand", network=ROOT + NETWORK)
    cloud.add(ZONE, "instances", "k3s", networkInterfaces=[{"network": ROOT + NETWORK}])
    assert set(Sweep(sf, *DELETE, code=2).fates.values()) == {"undecided"}
    del cloud.objects[f"{PROJECT}/{ZONE}/instances/k3s"]
    Sweep(sf, *DELETE, code=2)
    assert [item["name"] for item in cloud.objects.values()] == ["k8s-by-hand"]


def test_an_operation_that_fails_is_a_failure_and_nothing_follows_it(sf, cloud):
    failed = reply({"status": "DONE", "error": {"errors": [{"code": "DENIED"}]}})
    cloud.intercept = lambda r: r.method == "DELETE" and "forwardingRules" in r.path and failed
    Sweep(sf, *DELETE, code=1)
    assert cloud.log == [f"{PROJECT}/global/firewalls/gke-blue-11111111-all"]
