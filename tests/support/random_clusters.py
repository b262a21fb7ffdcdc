"""Shared clusters, made from a seed, in which every object's true owner is known."""

import random
import re
import shlex

from support import manifests
from support.fake_cluster import of_release
from support.manifests import owned_by
from support.states import State

BASE = ("--min-age", "0", "--wait", "0", "--exclude", "*/precious-*")


class SharedCluster:
    """Uninstalled releases, running operators, and things of states, tangled with each other."""

    def __init__(self, kube, seed, releases=3, operators=2):
        self.kube, self.random, self.prefix = kube, random.Random(seed), f"s{seed}"
        self.state = State()
        self.protected, self.in_use, self.litter = [], [], []
        self.releases = [self.uninstalled(f"{self.prefix}-old{n}") for n in range(releases)]
        for number in range(operators):
            self.operator(f"{self.prefix}-run{number}")
        for number in range(releases + 1):
            self.entangle(f"{self.prefix}-{number}")

    def chance(self, share):
        return self.random.random() < share

    def define(self, name, **metadata):
        kind = name.title().replace("-", "")
        return kind, self.kube.define(kind, f"{name}.example.com", **metadata)

    def uninstalled(self, name):
        kube = self.kube

        def marks():
            return {"annotations": of_release(name, name, keep=self.chance(0.3))}

        namespace = kube.add("Namespace", name, **(marks() if self.chance(0.5) else {}))
        kind, definition = self.define(name, **marks())
        parts = [
            namespace,
            definition,
            manifests.role(kube, name, **marks()),
            kube.add("ConfigMap", f"{name}/settings", **marks()),
            manifests.webhook(kube, name, f"{name}/hook", **(marks() if self.chance(0.5) else {})),
        ]
        if self.chance(0.5):
            parts.append(kube.add(kind, f"{name}/stuck", finalizers=[f"{name}.example.com/clean"]))
        # Nothing is ever tangled with this one, so it must go in the end.
        self.litter.append(manifests.role(kube, f"{name}-idle", annotations=of_release(name, name)))
        return {"name": name, "kind": kind, "parts": parts}

    def operator(self, name):
        """Any of its parts may have come from a release that is gone."""
        kube, release = self.kube, self.random.choice(self.releases)["name"]
        home = release if self.chance(0.3) else name

        def marks():
            return {"annotations": of_release(release, release)} if self.chance(0.4) else {}

        kind, definition = self.define(name, **marks())
        group = "*" if self.chance(0.35) else definition["spec"]["group"]
        pod = {
            "serviceAccountName": name,
            "priorityClassName": name,
            "volumes": [
                {"name": "a", "secret": {"secretName": f"{name}-tls"}},
                {"name": "b", "projected": {"sources": [{"configMap": {"name": name}}]}},
            ],
        }
        self.in_use += [kube.add("Namespace", name)] if home == name else []
        self.in_use += [
            definition,
            kube.add("ServiceAccount", f"{home}/{name}", **marks()),
            kube.add("Secret", f"{home}/{name}-tls", manager="operator", **marks()),
            kube.add("ConfigMap", f"{home}/{name}", **marks()),
            kube.add("PriorityClass", name, {"value": 1}, **marks()),
            manifests.role(kube, name, group, **marks()),
            manifests.binding(kube, name, name, f"{home}/{name}", **marks()),
            manifests.deployment(kube, f"{home}/{name}", pod),
            manifests.webhook(kube, name, f"{home}/{name}-hook", **marks()),
        ]
        if self.chance(0.5):
            self.in_use.append(manifests.service(kube, f"{home}/{name}-hook", name, **marks()))
        if self.chance(0.6):
            self.in_use.append(kube.add(kind, f"{home}/one", finalizers=[f"{name}.example.com/x"]))
            if self.chance(0.6):
                kube.begin_deleting(self.in_use[-1])

    def entangle(self, name):
        """Puts something that must stay where the deletion of a leftover would take it."""
        kube, release = self.kube, self.random.choice(self.releases)
        why = self.random.choice(["state", "excluded", "Terraform", "pulumi-kubernetes-1a2b"])
        how = self.random.choice(["namespace", "definition", "owner", "chain", "mark"])
        kind = release["kind"] if how == "definition" else "Secret"
        namespace, metadata = release["name"] if how == "namespace" else "default", {}
        if how in ("owner", "chain"):
            owner = self.random.choice(release["parts"])
            namespace = owner["metadata"].get("namespace", "default")
            if how == "chain":
                owner = kube.add(
                    "ConfigMap", f"{namespace}/{name}", ownerReferences=owned_by(owner)
                )
            metadata["ownerReferences"] = owned_by(owner)
        if how == "mark":
            metadata["annotations"] = of_release(release["name"], release["name"])
        if why not in ("state", "excluded"):
            metadata["manager"] = why
        name = f"precious-{name}" if why == "excluded" else name
        self.protected.append(kube.add(kind, f"{namespace}/{name}", **metadata))
        if why == "state":
            manifests.managed_by(self.state, self.protected[-1])

    def finish(self):
        """Last, since an object cannot be given an owner that is already gone."""
        for release in self.releases:
            if release["parts"][-1]["metadata"].get("finalizers"):
                self.kube.begin_deleting(release["parts"][-1])

    def documented_flags(self):
        flags = [flag for flag in ("--include-kept", "--clear-finalizers") if self.chance(0.8)]
        for name in (release["name"] for release in self.releases):
            flags += ["--release", f"{name}/{name}"] * self.chance(0.6)
            flags += ["--namespace", name] * self.chance(0.4)
            flags += ["--crd-group", f"{name}.example.com"] * self.chance(0.4)
        return flags

    def harmed(self, items):
        """Those that are gone, have begun to go, or have lost a finalizer."""
        now = self.kube.current()

        def is_harmed(was):
            own = [name for name in was.get("finalizers", []) if "example.com" in name]
            left = now.get(was["uid"])
            if own:
                return not left or own != left.get("finalizers")
            return not left or "deletionTimestamp" in left

        return [
            f"{item['kind']}/{item['metadata']['name']}"
            for item in items
            if is_harmed(item["metadata"])
        ]


def check_shared_cluster(sf, kube, context, seed, **size):
    sf("baseline", "--out", "baseline.json", code=0)
    cluster = SharedCluster(kube, seed, **size)
    cluster.finish()
    sf.write("terraform.tfstate", cluster.state)
    # The stand-in changes its objects in place.
    protected, in_use = (
        [{**i, "metadata": dict(i["metadata"])} for i in items]
        for items in (cluster.protected, cluster.in_use)
    )
    here = ("--context", context, *BASE)
    since = (*here, "--since", "baseline.json")

    def delete(*words, spare=protected + in_use):
        sf("sweep", *words, "--wait", "0", "--delete", "--yes")
        harmed = cluster.harmed(spare)
        assert not harmed, f"seed {seed}: {shlex.join(words)} harmed {harmed}"

    for start in cluster.random.sample([here, since], 2):
        text = sf("sweep", *start).stdout
        for command in re.findall(r"to delete: statefix sweep (.*)", text)[:3]:
            delete(*shlex.split(command))
        report = sf.json("sweep", *start)
        suggested = {row["settle_with"] for row in report["leftovers"] if row["command"]} - {None}
        suggested |= set(re.findall(r"if you are sure, add (.*)", text))
        delete(*start, *shlex.split(" ".join(sorted(suggested))))
    # An exact name is the user's word that the operator which lives there may go.
    homes = {item["metadata"].get("namespace") for item in in_use}
    flags = cluster.documented_flags()
    for at in reversed(
        [at for at, word in enumerate(flags) if word == "--namespace" and flags[at + 1] in homes]
    ):
        del flags[at : at + 2]
    delete(*here, *flags)
    delete(*since, "--include-kept", "--clear-finalizers")
    delete(*since, *flags, "--crd-group", "*", "--namespace", "*")
    assert len(cluster.harmed(cluster.litter)) == len(cluster.litter), seed

    # Not even overruling every doubt reaches what is excluded or a state's.
    overrides = {row["settle_with"] for row in sf.json("sweep", *since)["leftovers"]} - {None}
    delete(*since, *shlex.split(" ".join(sorted(overrides))), spare=protected)
