"""What reading a project's files adds to a scan.

    bench_project.py PROGRAM

Every module has a provisioner whose host comes through a variable, so every file must be read.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES_PER_MODULE = 10
ROUNDS = 5
FILLER = """
variable "setting_N" {
  description = "One of the settings that a module of ordinary size has"
  type        = object({ name = string, size = optional(number, 3) })
  default     = { name = "item-N" }
}

resource "aws_ssm_parameter" "item_N" {
  count = var.setting_N.size > 1 ? 1 : 0
  name  = "/app/${var.setting_N.name}/${count.index}"
  value = jsonencode({ for key, value in local.tags : upper(key) => value if value != "" })
  tags  = merge(local.tags, { Name = format("%s-%02d", var.setting_N.name, count.index) })
}
"""
MAIN = """
variable "host" {}
locals { tags = { team = "shop" } }
resource "null_resource" "setup" {
  connection { host = var.host }
  provisioner "remote-exec" { inline = ["setup"] }
}
"""
CALL = 'module "mN" {\n  source = "./modules/mN"\n  host   = aws_instance.vm[N].public_ip\n}\n'


def state(modules: int) -> str:
    arn = "arn:aws:ec2:us-east-1:123456789012:instance/"
    machines = {
        "mode": "managed",
        "type": "aws_instance",
        "name": "vm",
        "provider": 'provider["registry.terraform.io/hashicorp/aws"]',
        "instances": [
            {"index_key": i, "attributes": {"id": f"i-{i:017x}", "arn": f"{arn}i-{i:017x}"}}
            for i in range(modules)
        ],
    }
    setups = [
        {
            "module": f"module.m{i}",
            "mode": "managed",
            "type": "null_resource",
            "name": "setup",
            "provider": 'provider["registry.terraform.io/hashicorp/null"]',
            "instances": [{"attributes": {"id": str(i)}, "dependencies": ["aws_instance.vm"]}],
        }
        for i in range(modules)
    ]
    return json.dumps({"version": 4, "serial": 1, "lineage": "x", "resources": [machines, *setups]})


def lay_out(directory: Path, modules: int) -> int:
    """Returns the size of the files."""
    calls = "".join(CALL.replace("N", str(i)) for i in range(modules))
    files = {"main.tf": f'resource "aws_instance" "vm" {{ count = {modules} }}\n{calls}'}
    for i in range(modules):
        files[f"modules/m{i}/main.tf"] = MAIN
        for j in range(1, FILES_PER_MODULE):
            parts = (FILLER.replace("_N", f"_{j}_{k}") for k in range(5))
            files[f"modules/m{i}/part{j}.tf"] = "".join(parts)
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return sum(map(len, files.values()))


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scan(program: str, directory: Path) -> tuple[float, float, int]:
    """Wall time, processor time, and how many resources would be removed."""
    command = [program, "scan", "terraform.tfstate", "--offline", "--format", "json"]
    start, used = time.perf_counter(), processor_time()
    result = subprocess.run(
        [*command, "--assume-gone", "aws_instance.vm"], cwd=directory, capture_output=True
    )
    seconds, used = time.perf_counter() - start, processor_time() - used
    removed = json.loads(result.stdout)["states"][0]["remove"]
    return seconds, used, sum("null_resource" in row["name"] for row in removed)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    program = str(Path(sys.argv[1]).resolve())
    print("| Files | Modules | Size | Added time | Added processor time |\n|---|---|---|---|---|")
    for modules in (200, 2000):
        with tempfile.TemporaryDirectory() as name:
            full, bare = Path(name, "full"), Path(name, "bare")
            for directory in (full, bare):
                directory.mkdir()
                (directory / "terraform.tfstate").write_text(state(modules))
            size = lay_out(full, modules)
            pairs = [(scan(program, full), scan(program, bare)) for _ in range(ROUNDS)]
        if pairs[0][0][2] != modules or pairs[0][1][2] == modules:
            sys.exit("the files did not decide the provisioners")
        wall, used = (statistics.median(a[i] - b[i] for a, b in pairs) for i in (0, 1))
        files = modules * FILES_PER_MODULE
        print(f"| {files:,} | {modules:,} | {size / 1e6:.1f} MB | {wall:.3f} s | {used:.3f} s |")


if __name__ == "__main__":
    main()
