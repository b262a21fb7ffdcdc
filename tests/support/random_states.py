"""Random states, with a model of what a prune should do that knows only how they were made."""

import json
import random
from dataclasses import dataclass, field

from aws_standin import Reply
from support.states import LONG_AGO, Stack, State, instance_id

AWKWARD = ["", " <é>", ' "q"', " \\", " ::x"]


@dataclass
class Thing:
    name: str
    home: "Thing" = None  # what it lives in
    verdict: str = None  # for a parent
    protected: bool = False
    inside: list = field(default_factory=list)
    handle: object = None


@dataclass
class World:
    format: str
    text: str
    things: list
    instances: dict
    clusters: dict
    providers: dict  # a Pulumi provider's name, with the cluster it came from and its users

    def expected(self):
        """Whatever lies under a gone parent goes, unless it or something in it is protected."""

        def reached(thing):
            return thing.verdict == "gone" or (
                thing.home and reached(thing.home) and not thing.home.protected
            )

        def holds_undecided(thing):
            return any(inner.protected or holds_undecided(inner) for inner in thing.inside)

        removed = {
            thing.name
            for thing in self.things
            if reached(thing)
            and (thing.home or thing.inside)
            and not thing.protected
            and not holds_undecided(thing)
        }
        for name, (cluster, users) in self.providers.items():
            if (
                cluster.verdict == "gone"
                and cluster.inside
                and all(user.name in removed for user in users)
            ):
                removed.add(name)
        return removed


def make_world(seed, format):
    chance = random.Random(seed)
    builder = Stack() if format == "pulumi" else State(serial=chance.choice([9, 99, 12345]))
    world = World(format, "", [], {}, {}, {})
    for number in range(chance.randint(1, 5)):
        add_parent(chance, builder, world, number)
    for number in range(chance.randint(0, 25)):
        (add_pulumi if format == "pulumi" else add_terraform)(chance, builder, world, number)
    layout = chance.choice([{"indent": 2}, {"indent": 4}, {"separators": (",", ":")}])
    world.text = json.dumps(
        json.loads(builder.dump()), ensure_ascii=chance.random() < 0.5, **layout
    )
    world.layout = {"ensure_ascii": "\\u00e9" in world.text, **layout}
    return world


def add_parent(chance, builder, world, number):
    verdict = chance.choice(["gone", "gone", "present", "unknown"])
    if chance.random() < 0.5:
        name, kind = f"host{number}", "aws_instance"
        handle = builder.instance(name, number)
        if verdict != "unknown":
            world.instances[instance_id(number)] = "terminated" if verdict == "gone" else "stopped"
    else:
        name, kind = f"cluster{number}", "aws_eks_cluster"
        handle = builder.cluster(name)
        if verdict != "unknown":
            world.clusters[name] = None if verdict == "gone" else LONG_AGO
    thing = Thing(
        name if world.format == "pulumi" else f"{kind}.{name}", verdict=verdict, handle=handle
    )
    thing.number, thing.is_host, thing.bare_name = number, kind == "aws_instance", name
    world.things.append(thing)


def settle(world, thing):
    if thing.home:
        thing.home.inside.append(thing)
    world.things.append(thing)


def add_pulumi(chance, stack, world, number):
    thing = Thing(f"n{number}{chance.choice(AWKWARD)}", protected=chance.random() < 0.07)
    others = [
        each.handle
        for each in chance.sample(world.things, chance.randint(0, min(3, len(world.things))))
    ]
    members = {
        "after": others,
        "parent": chance.choice([stack.root, *others]),
        "protect": thing.protected,
    }
    parent, way = chance.choice([each for each in world.things if each.verdict]), chance.random()
    if way < 0.25:
        thing.handle = stack.add(
            "x:index:Dependent",
            thing.name,
            uses={"a": others},
            replaceWith=[each["urn"] for each in others[:1]],
            **members,
        )
    elif way < 0.45:
        thing.home = chance.choice(world.things)
        thing.handle = stack.add(
            "x:index:Part", thing.name, deletedWith=thing.home.handle["urn"], **members
        )
    elif parent.is_host:
        thing.home, thing.handle = parent, stack.command(thing.name, parent.handle, **members)
    elif way < 0.6:
        thing.home, thing.handle = parent, stack.add(
            "aws:eks/addon:Addon", thing.name, {"clusterName": parent.name}, **members
        )
    else:
        name = f"on-{parent.name}"
        if name not in world.providers:
            parent.provider = stack.kubernetes(name, parent.handle)
            world.providers[name] = (parent, [])
        world.providers[name][1].append(thing)
        thing.home, thing.handle = parent, stack.object(thing.name, parent.provider, **members)
    settle(world, thing)


def add_terraform(chance, state, world, number):
    parents = [each for each in world.things if each.verdict]
    parent, way = chance.choice(parents), chance.random()
    everything = [each.handle for each in chance.sample(parents, chance.randint(0, len(parents)))]
    key = chance.choice([number, f"k{number} é"])
    members = {"key": key, "module": chance.choice([None, 'module.m["a.b"]'])}
    home = parent
    if way < 0.3:
        home, address = None, state.add(
            "aws_sqs_queue.dependent", {"big": 10**30}, after=everything, **members
        )
    elif parent.is_host:
        triggers = {"triggers": {"host": instance_id(parent.number)}}
        address = state.add(
            "null_resource.run", triggers, after=sorted({parent.handle, *everything}), **members
        )
    elif way < 0.5:
        address = state.add(
            "aws_eks_addon.addon", {"cluster_name": parent.bare_name}, after=everything, **members
        )
    else:
        address = state.add(
            f"helm_release.in{parent.number}",
            after=[parent.handle],
            alias=parent.bare_name,
            **members,
        )
    prefix = f"{members['module']}." if members["module"] else ""
    settle(world, Thing(f"{prefix}{address}[{json.dumps(key, ensure_ascii=False)}]", home))


def serve(world, aws):
    """Makes the stand-in answer as the world says. An unknown parent's request is denied."""
    aws.instances = world.instances
    aws.clusters = {name: created for name, created in world.clusters.items() if created}

    def deny(request):
        if (
            request.action == "DescribeCluster"
            and request.path.rpartition("/")[2] not in world.clusters
        ):
            return Reply(403)
        asked = {value for name, value in request.form.items() if name.startswith("Filter.1.Value")}
        if asked and not asked & set(world.instances):
            return Reply(403)

    aws.intercept = deny


def without(world, removed):
    """The text that removing those should give, made with an ordinary JSON library."""
    document = json.loads(world.text)
    if world.format == "terraform":
        document["serial"] += 1
        for resource in document["resources"]:
            base = ".".join(
                filter(None, (resource.get("module"), resource["type"], resource["name"]))
            )
            names = [
                base
                + (
                    f"[{json.dumps(each['index_key'], ensure_ascii=False)}]"
                    if "index_key" in each
                    else ""
                )
                for each in resource["instances"]
            ]
            resource["instances"] = [
                each for each, name in zip(resource["instances"], names) if name not in removed
            ]
        document["resources"] = [
            resource for resource in document["resources"] if resource["instances"]
        ]
    else:
        entries = document["deployment"]["resources"]
        urns = {entry["urn"] for entry in entries if entry["urn"].split("::", 3)[3] in removed}
        entries[:] = [forget(entry, urns) for entry in entries if entry["urn"] not in urns]
    return json.dumps(document, **world.layout)


def forget(holder, urns):
    for key in ("parent", "deletedWith"):
        if holder.get(key) in urns:
            del holder[key]
    by_input = holder.get("propertyDependencies")
    for lists, key in [
        (holder, "dependencies"),
        (holder, "replaceWith"),
        *((by_input, key) for key in list(by_input or ())),
    ]:
        if lists.get(key):
            lists[key] = [urn for urn in lists[key] if urn not in urns]
            if not lists[key]:
                del lists[key]
    if by_input == {}:
        del holder["propertyDependencies"]
    return holder
