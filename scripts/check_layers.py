"""Holds the includes to the layers of docs/architecture.md, and to running one way."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PURE = {"base", "model", "evidence", "decide"}
MAY_INCLUDE = {
    "base": {"base"},
    "model": {"base", "model"},
    "evidence": {"base", "model", "evidence"},
    "decide": {"base", "model", "decide"},
    "snapshot": {"base", "model", "snapshot"},
    "report": {"base", "model", "decide", "report"},
    "adapters": {"base", "model", "decide", "adapters"},
    "engine": PURE | {"snapshot", "report", "adapters", "engine"},
    "cli": PURE | {"snapshot", "report", "adapters", "engine", "cli"},
}
DOES_IO = {"base/file.h", "base/http.h", "base/process.h"}
PRINTS = re.compile(r"\b(printf|puts|putchar|perror)\(|\bstd(out|err)\b")


def faults_of(name: str, text: str, includes: list[str]) -> list[str]:
    layer = name.split("/")[0]
    faults = [
        f"{name} must not include {header}"
        for header in includes
        if header.split("/")[0] not in MAY_INCLUDE[layer]
        or (layer in PURE - {"base"} and header in DOES_IO)
    ]
    if layer != "cli" and PRINTS.search(text):
        faults.append(f"{name} prints, which only src/cli does")
    return faults


def circles_in(edges: set[tuple[str, str]]) -> list[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for source, target in sorted(edges):
        if source != target:
            sorter.add(source, target)
    try:
        sorter.prepare()
    except CycleError as error:
        return ["includes run in a circle: " + " <- ".join(error.args[1])]
    return []


def main() -> int:
    faults: list[str] = []
    edges: set[tuple[Path, Path]] = set()
    for path in sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("adapters/**/*.[ch]")]):
        name, text = str(path.relative_to(ROOT)).removeprefix("src/"), path.read_text()
        includes = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
        faults += faults_of(name, text, includes)
        edges |= {(Path(name), Path(header)) for header in includes}
    # A source file and its header are one module.
    faults += circles_in({(str(a.with_suffix("")), str(b.with_suffix(""))) for a, b in edges})
    faults += circles_in({(str(a.parent), str(b.parent)) for a, b in edges})
    print("\n".join(faults), file=sys.stderr, end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
