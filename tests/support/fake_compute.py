"""A stand-in for Compute Engine's network objects and GKE's list of clusters."""

import itertools
import json
from urllib.parse import parse_qsl, urlsplit

from aws_standin import Reply, Server
from support.states import LONG_AGO

ROOT = "https://www.googleapis.com/compute/v1/"
PROJECT = "projects/shop"
NETWORK = f"{PROJECT}/global/networks/main"
REGION, ZONE = "regions/us-east1", "zones/us-east1-b"


def reply(document, status=200):
    return Reply(status, json.dumps(document))


class Compute(Server):
    """Like Google, it accepts the deletion of what is in use, and fails the operation."""

    def __init__(self):
        super().__init__()
        self.objects, self.clusters, self.operations, self.log = {}, [], {}, []
        self.project, self.page_size, self.ids = {"name": "shop"}, 500, itertools.count(1)

    def connect(self, sf):
        sf.env["GOOGLE_OAUTH_ACCESS_TOKEN"] = "stand-in"
        endpoints = {"compute": self.url, "container": self.url}
        sf.write("statefix.yaml", json.dumps({"gcp": {"endpoints": endpoints}}))

    def add(self, scope, collection, name, **fields):
        path = f"{PROJECT}/{scope}/{collection}/{name}"
        self.objects[path] = {
            "name": name,
            "id": str(next(self.ids)),
            "selfLink": ROOT + path,
            "creationTimestamp": LONG_AGO,
            **fields,
        }
        return ROOT + path

    def rule(self, name, tag, network=NETWORK):
        return self.add("global", "firewalls", name, network=ROOT + network, targetTags=[tag])

    def litter(self, cluster, digit, network=NETWORK):
        """What a cluster with one Service and one Ingress leaves. Returns the names."""
        before, link = set(self.objects), ROOT + network
        tag, id, balancer = f"gke-{cluster}-{digit * 8}-node", digit * 16, "a" + digit * 31
        service = json.dumps({"kubernetes.io/service-name": "default/web"})
        for name in (f"k8s-fw-{balancer}", f"k8s-{id}-node-http-hc", f"k8s-fw-l7--{id}"):
            self.rule(name, tag, network)
        self.rule(f"gke-{cluster}-{digit * 8}-all", tag, network)
        check = self.add("global", "httpHealthChecks", f"k8s-{id}-node")
        nodes = [f"{ROOT}{PROJECT}/{ZONE}/instances/gke-{cluster}-pool-1"]
        pool = self.add(
            REGION,
            "targetPools",
            balancer,
            description=service,
            healthChecks=[check],
            instances=nodes,
        )
        self.add(REGION, "forwardingRules", balancer, description=service, target=pool)
        name, front = f"k8s1-{id[:8]}-default-web-80-0a1b2c3d", f"x{digit * 7}-default-web-zz"
        group = self.add(
            ZONE,
            "networkEndpointGroups",
            name,
            network=link,
            description=json.dumps({"cluster-uid": id}),
        )
        check = self.add("global", "healthChecks", name)
        backend = self.add(
            "global", "backendServices", name, backends=[{"group": group}], healthChecks=[check]
        )
        map = self.add("global", "urlMaps", f"k8s2-um-{front}", defaultService=backend)
        proxy = self.add("global", "targetHttpProxies", f"k8s2-tp-{front}", urlMap=map)
        self.add("global", "forwardingRules", f"k8s2-fr-{front}", target=proxy)
        return set(self.objects) - before

    def listing(self, scope, collection, query):
        paths = [path for path in self.objects if path.split("/")[-2] == collection]
        start = int(query.get("pageToken", 0))
        end = start + self.page_size
        items = [self.objects[path] for path in paths[start:end]]
        if scope == "aggregated":
            items = {"regions/us-west1": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
            for path in paths[start:end]:
                place = items.setdefault("/".join(path.split("/")[2:-2]), {collection: []})
                place[collection].append(self.objects[path])
        more = {"nextPageToken": str(end)} if end < len(paths) else {}
        return reply({"kind": "compute#list", **({"items": items} if items else {}), **more})

    def delete(self, path):
        link = json.dumps(ROOT + path)
        used = any(link in json.dumps(item) for key, item in self.objects.items() if key != path)
        operation = "/".join([*path.split("/")[:-2], "operations", f"operation-{next(self.ids)}"])
        error = {"error": {"errors": [{"code": "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"}]}}
        self.operations[operation] = {"status": "DONE", **(error if used else {})}
        if not used:
            del self.objects[path]
            self.log.append(path)
        return reply({"status": "RUNNING", "selfLink": ROOT + operation})

    def answer(self, request):
        url = urlsplit(request.path)
        path = url.path.removeprefix("/compute/v1/")
        if url.path == f"/v1/{PROJECT}/locations/-/clusters":
            return reply({"clusters": self.clusters} if self.clusters else {})
        if request.method == "DELETE":
            return self.delete(path)
        if path == PROJECT or path in self.operations:
            return reply(self.operations.get(path, self.project))
        return self.listing(*path.split("/")[2:], dict(parse_qsl(url.query)))
