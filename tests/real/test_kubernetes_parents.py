"""The Kubernetes probe against two real API servers."""

import json
import re

import pytest
from support.parents import Pulumi
from support.run import ROOT

PROVIDERS = """
provider "kubernetes" { config_path = "%(config)s" }
provider "helm" { kubernetes = { config_path = "%(config)s" } }
"""
NAMESPACES = """
resource "kubernetes_namespace_v1" "each" {
  for_each = toset(["lost", "forced", "kept"])
  metadata { name = each.key }
}
resource "kubernetes_config_map_v1" "each" {
  for_each = kubernetes_namespace_v1.each
  metadata {
    name      = "settings"
    namespace = each.value.id
  }
}
resource "kubernetes_role_v1" "lost" {
  metadata {
    name      = "reader"
    namespace = kubernetes_namespace_v1.each["lost"].id
  }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}
resource "helm_release" "each" {
  for_each  = toset(["lost", "kept"])
  name      = "web"
  chart     = "./chart"
  namespace = kubernetes_namespace_v1.each[each.key].id
}
"""
DEFINITION = """
resource "kubernetes_manifest" "definition" {
  manifest = jsondecode(file("definition.json"))
}
"""
CUSTOM = """
resource "kubernetes_manifest" "custom" {
  manifest = {
    apiVersion = "toys.example/v1"
    kind       = "Widget"
    metadata   = { name = "one", namespace = "kept" }
  }
}
"""
HUB = """
resource "aws_eks_cluster" "spoke" {
  name     = "spoke"
  role_arn = "arn:aws:iam::123456789012:role/eks"
  vpc_config { subnet_ids = ["subnet-00000001", "subnet-00000002"] }
}
resource "kubernetes_secret_v1" "spoke" {
  metadata { name = "spoke" }
  data = { server = aws_eks_cluster.spoke.endpoint }
}
"""
WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.toys.example"},
    "spec": {
        "group": "toys.example",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
}


class Cluster:
    def __init__(self, lab, name):
        self.lab, self.config = lab, lab.fresh_cluster(name) / "config"

    def kubectl(self, *arguments, input=""):
        return self.lab.run("kubectl", "--kubeconfig", self.config, *arguments, input=input).stdout

    def create(self, manifest):
        return json.loads(self.kubectl("create", "-f-", "-ojson", input=json.dumps(manifest)))


@pytest.fixture(scope="module")
def clusters(running_lab):
    yield Cluster(running_lab, "kube1"), Cluster(running_lab, "kube2")
    running_lab.stop("kube1", "kube2")


@pytest.fixture
def own(lab, sf, clusters):
    """The first cluster. statefix has contexts for both, and the second is the current one."""
    sf.env["KUBECONFIG"] = f"{clusters[1].config}:{clusters[0].config}"
    return clusters[0]


def apply(lab, sf, cluster, configuration):
    sf.write("main.tf", PROVIDERS % {"config": cluster.config} + configuration)
    lab.run("terraform", "init", cwd=sf.directory)
    lab.run("terraform", "apply", "-auto-approve", cwd=sf.directory)
    return sf.directory / "terraform.tfstate"


def choose(sf, context):
    sf.write("statefix.yaml", f"kubernetes: {{context: {context}}}")


def test_namespaces_and_definitions_in_terraform_state(lab, sf, own, clusters):
    sf.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
    sf.write("definition.json", json.dumps(WIDGETS))
    apply(lab, sf, own, NAMESPACES + DEFINITION)
    state = apply(lab, sf, own, NAMESPACES + DEFINITION + CUSTOM)
    choose(sf, "kube1")
    assert set(sf.scan(state, code=0).verdicts.values()) == {"present"}

    # The wrong context has none of it but a namesake, and says so perfectly.
    choose(sf, "kube2")
    clusters[1].kubectl("create", "namespace", "kept")
    report = sf.prune(state, code=0)
    assert set(report.verdicts.values()) == {"unknown"} and not report.remove

    own.kubectl("delete", "namespace", "lost")
    own.kubectl("delete", "crd", "widgets.toys.example")
    own.kubectl(
        "patch",
        "-nforced",
        "configmap/settings",
        "-p",
        '{"metadata":{"finalizers":["toys.example/x"]}}',
    )
    own.kubectl("delete", "namespace", "forced", "--wait=false")
    choose(sf, "kube1")
    assert sf.scan(state).verdicts['kubernetes_namespace_v1.each["forced"]'] == "present"
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "forced"},
        "spec": {"finalizers": []},
    }
    own.kubectl(
        "replace", "--raw", "/api/v1/namespaces/forced/finalize", "-f-", input=json.dumps(namespace)
    )

    release, lost = 'helm_release.each["lost"]', 'kubernetes_namespace_v1.each["lost"]'
    assert sf.scan(state).undecided == {release}
    report = sf.prune(state, "--link", f"{release}={lost}", code=0)
    assert report.remove == {
        lost,
        release,
        'kubernetes_namespace_v1.each["forced"]',
        'kubernetes_config_map_v1.each["lost"]',
        "kubernetes_role_v1.lost",
        "kubernetes_manifest.definition",
        "kubernetes_manifest.custom",
    }
    assert 'kubernetes_config_map_v1.each["forced"]' in report.survives


def test_a_hubs_secret_that_describes_a_deleted_spoke_stays(lab, sf, own):
    state = apply(lab, sf, own, HUB)
    lab.boto("eks", "delete_cluster", name="spoke")
    report = sf.prune(state, "--min-age", "0", code=2)
    assert (report.remove, report.undecided) == (set(), {"kubernetes_secret_v1.spoke"})
    choose(sf, "kube1")
    report = sf.prune(state, "--min-age", "0", code=0)
    assert (report.remove, report.survives) == (
        {"aws_eks_cluster.spoke"},
        {"kubernetes_secret_v1.spoke"},
    )


def test_a_recorded_endpoint_and_ca_choose_the_context_and_prove_it(lab, sf, own, clusters):
    def stack(config):
        builder = Pulumi()
        through = builder.provider("kubernetes", "via", {"kubeconfig": config})
        for live in made:
            builder.add(
                f"kubernetes:core/v1:{live['kind']}",
                live["metadata"]["name"],
                live,
                through=through,
            )
        builder.add(
            "kubernetes:helm.sh/v3:Release",
            "web",
            {"name": "web", "namespace": "shop"},
            through=through,
        )
        return sf.write("stack.json", builder)

    made = [
        own.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}),
        own.create(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key", "namespace": "shop"}}
        ),
    ]
    config = own.config.read_text()
    assert sf.scan(stack(config), code=0).verdicts == {"shop": "present"}
    own.kubectl("delete", "namespace", "shop")
    assert sf.scan(stack(config), "--min-age", "0").remove == {"shop", "key", "web"}

    authority = re.compile("certificate-authority-data: .*")
    foreign = authority.sub(authority.search(clusters[1].config.read_text())[0], config)
    assert sf.scan(stack(foreign), "--min-age", "0", code=0).verdicts == {"shop": "unknown"}

    own.kubectl("create", "namespace", "shop")
    sf.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
    lab.run("helm", "--kubeconfig", own.config, "-nshop", "install", "web", sf.directory / "chart")
    report = sf.scan(stack(config), "--min-age", "0")
    assert (report.verdicts["shop"], report.remove, report.survives) == (
        "replaced",
        {"key"},
        {"shop", "web"},
    )


def test_every_typed_resource_is_looked_for_under_a_kind_that_is_served(lab, sf, own):
    sf.write("main.tf", 'provider "kubernetes" {}')
    lab.run("terraform", "init", cwd=sf.directory)
    output = lab.run("terraform", "providers", "schema", "-json", cwd=sf.directory).stdout
    (provider,) = json.loads(output)["provider_schemas"].values()
    source = (ROOT / "adapters/probe/kubernetes/object.c").read_text()
    table = {
        stem: (group, kind)
        for stem, group, kind in re.findall(r'{"(\w+)", "(.*)",\s+"(\w+)"}', source)
    }
    rows = [line.split() for line in own.kubectl("api-resources", "--no-headers").splitlines()]
    assert set(table.values()) <= {(row[-3].rpartition("/")[0], row[-1]) for row in rows}
    stems = {
        re.sub(r"^kubernetes_|_v\d(beta\d)?$", "", type) for type in provider["resource_schemas"]
    }
    edits = {"annotations", "labels", "env", "node_taint", "config_map_v1_data", "secret_v1_data"}
    assert stems - set(table) == {
        *edits,
        "manifest",
        "token_request",
        "certificate_signing_request",
    }
