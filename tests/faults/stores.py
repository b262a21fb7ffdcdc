"""The local states that faults are tried on."""

import re
from pathlib import Path

from support.run import PROGRAM
from support.states import one_cluster, one_host

SHIM = Path(PROGRAM).parent / "tests/faults/shim.so"
STORES = {
    "terraform": ("terraform.tfstate", one_cluster().dump(), "aws_eks_cluster.blue"),
    "export": ("stack.json", one_host().dump(), "server"),
    "checkpoint": (".pulumi/stacks/shop/dev.json", one_host().checkpoint(), "server"),
}


def prune_words(store):
    name, _, parent = STORES[store]
    return ["prune", "--parent-missing", "--yes", "--offline", "--assume-gone", parent, name]


def without_serial(text):
    return re.sub(r'"serial": \d+', "", text)
