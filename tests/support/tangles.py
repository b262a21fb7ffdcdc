"""Random graphs of parents and what could be tied to them, with no regard for what is likely."""

import random

from support.estates import CONFIG_MAP, NODE_GROUP, ROLE, TOPIC, Estate
from support.parents import FORMATS, sample

KINDS = [
    "aws-eks-cluster",
    "aws-eks-cluster",
    "aws-instance",
    "aws-rds-instance",
    "hetzner-server",
    "gcp-gke-cluster",
    "azure-resource",
]
SERVICES = [("kubernetes", CONFIG_MAP)] * 2 + [("postgresql", ROLE), ("kafka", TOPIC)]


class Tangle(Estate):
    """Nobody knows what lives where in it, but the laws hold all the same."""

    def __init__(self, seed, format):
        self.chance, self.variation = random.Random(seed), random.Random(-seed)
        self.builder, self.pulumi = FORMATS[format](), format == "pulumi"
        self.sealed, self.rivals, self.number = seed % 3 == 0, False, 0
        self.behind, self.samples = {}, {}
        for _ in range(self.chance.randint(1, 3)):
            self.add_parent()
        for _ in range(self.chance.randint(3, 7)):
            self.chance.choice([self.add_parent, self.add_between, self.add_service])()
        self.add_service()
        self.gone = self.some(self.samples, 1, 2)

    def some(self, names, least=0, most=2):
        return self.chance.sample(list(names), min(len(names), self.chance.randint(least, most)))

    def put(self, types, values, after, through=None):
        """Terraform's dependencies take in those of each dependency."""
        if not self.pulumi:
            after = [*after, *(through or ())[1:]]
            after = sorted({*after, *(name for each in after for name in self.behind[each])})
            through = through and through[:1]
        name = self.builder.add(types[self.builder.column], self.name("r"), values, after, through)
        self.behind[name] = after
        if self.pulumi and self.chance.random() < 0.05:
            self.builder.entries[name]["protect"] = True
        return name

    def add_parent(self):
        one = sample(self.chance.choice(KINDS), self.number + 1)
        if self.chance.random() < 0.15:
            name = self.put(["acme_server", "acme:index:Server"], {"host": one.host}, [])
        else:
            name = self.put(one.types, one.attributes, self.some(self.behind, 0, 1))
        self.samples[name] = one

    def add_between(self):
        (parent,) = self.some(self.samples, 1, 1)
        one, after = self.samples[parent], [parent, *self.some(self.behind, 0, 1)]
        choice = self.chance.random()
        if choice < 0.3:
            self.put(NODE_GROUP, {"cluster_name": one.key}, after)
        elif choice < 0.6:
            self.put(["aws_ssm_parameter", "aws:ssm/parameter:Parameter"], {"v": one.host}, after)
        elif self.pulumi:
            self.behind[self.command(one.host or "x", parent, self.chance.choice([22, 2201]))] = []
        else:
            self.put(["null_resource"], {"triggers": {"to": one.host}}, after)

    def add_service(self):
        package, types = self.chance.choice(SERVICES)
        sources = self.some(self.behind, 0, 2)
        hosts = [self.samples[name].host for name in sources if name in self.samples]
        host = self.chance.choice([*hosts, ""]) or "elsewhere.example"
        if package == "kubernetes":
            through = self.kubernetes(host, *sources)
        else:
            through = self.provider(package, "host", host, sources)
        for _ in range(self.chance.randint(1, 3)):
            values = {"note": self.samples[name].key for name in self.some(self.samples, 0, 1)}
            self.put(types, values, self.some(self.behind, 0, 1), through)

    def flags(self):
        return ["--offline", *(word for name in self.gone for word in ("--assume-gone", name))]
