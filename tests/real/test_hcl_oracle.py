"""The HCL reader against hashicorp/hcl. STATEFIX_HCL_FILES names a further directory to compare."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.projects import DUMP
from support.run import FIXTURES, ROOT

TOOLS = Path(os.environ.get("STATEFIX_TOOLS", Path.home() / ".cache/statefix/tools"))
ORACLE = TOOLS / "hcl-oracle"
REFUSED = [
    'a = "open\n',
    "a = <<EOT\nopen\n",
    "a = <<EOT x\nEOT\n",
    "a = [1 2]\n",
    "a = {b = 1 c = 2}\n",
    "a = 1 +\n2\n",
    "a = b ? c\n",
    'a = "\\q"\n',
    'a = "\\u12"\n',
    'a = "%{if b}"\n',
    'a = "%{endfor}"\n',
    'a = "%{unless b}"\n',
    "a = [for b of c : b]\n",
    "a = b::c\n",
    "a = 'b'\n",
    "a = \u201cb\u201d\n",
    "\u00a0a = 1\n",
    "a = 1 b = 2\n",
    "a {\n",
    "}\n",
    'a "${b}" {}\n',
    "/* open\n",
    "<<<<<<< HEAD\na = 1\n",
    "a = 1\rb = 2\r",
]


def in_order(item):
    return {**item, "references": sorted(item.get("references", []))}


def read_with(command, files):
    lines = []
    for start in range(0, len(files), 500):
        output = subprocess.check_output([*command, *files[start:][:500]])
        lines += output.splitlines()
    return [json.loads(line, object_hook=in_order) for line in lines]


def differences(files):
    ours, theirs = read_with([DUMP, "syntax"], files), read_with([ORACLE], files)
    assert len(ours) == len(theirs) == len(files)
    accepted = [row for row in zip(files, ours, theirs) if isinstance(row[2], list)]
    return [str(file) for file, one, other in accepted if one != other], len(accepted)


def files_under(directory):
    endings = (".tf", ".tofu", ".tfvars", ".hcl")
    return [file for file in directory.rglob("*") if file.suffix in endings and file.is_file()]


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_the_same_blocks_and_references_are_found(tmp_path, start, newline):
    files = []
    for source in files_under(FIXTURES) + files_under(ROOT / "tests"):
        files.append(tmp_path / f"{len(files)}-{source.name}")
        files[-1].write_bytes((start + source.read_text().replace("\n", newline)).encode())
    assert any(file.name.endswith("syntax.tf") for file in files)
    assert differences(files) == ([], len(files))

    if "STATEFIX_HCL_FILES" in os.environ and not start:
        files = files_under(Path(os.environ["STATEFIX_HCL_FILES"]))
        different, accepted = differences(files)
        print(f"{len(files)} files, {accepted} valid, {len(different)} read differently")
        assert accepted and not different


def test_both_refuse_what_is_broken(tmp_path):
    files = [tmp_path / f"{number}.tf" for number in range(len(REFUSED))]
    for file, text in zip(files, REFUSED):
        file.write_bytes(text.encode())
    for command in ([ORACLE], [DUMP, "syntax"]):
        results = read_with(command, files)
        assert [text for text, result in zip(REFUSED, results) if "fault" not in result] == []
