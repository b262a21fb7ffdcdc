"""Finding states, scanning many at once, and statefix.yaml."""

import json
import os
import subprocess

import pytest
import yaml
from support.run import PROGRAM, validate
from support.states import State, arn, instance_id, one_cluster, one_host

BLUE = ("--offline", "--assume-gone", "aws_eks_cluster.blue")


def states(document):
    return {state["state"]: state for state in document["states"]}


def test_each_parent_is_asked_about_once_and_a_bad_file_hides_nothing(sf, aws):
    aws.instances[instance_id(1)] = "terminated"
    for name in ("a", "b"):
        sf.write(f"{name}.json", one_host(name=name))
    sf.write("bad.json", "{")
    (sf.directory / "empty").mkdir()
    found = states(sf.json("scan", "a.json", "bad.json", "empty", "b.json", "./a.json", code=1))
    assert [len(state["remove"]) for state in found.values()] == [2, 0, 0, 2]
    assert "cut off" in found["bad.json"]["error"] and "no state in" in found["empty"]["error"]
    assert len(aws.requests) == 2


def test_recursive_finds_states_and_nothing_else(sf):
    wanted = {
        "net/terraform.tfstate",
        "net/terraform.tfstate.d/prod/terraform.tfstate",
        "app/dev.json",
        ".pulumi/stacks/shop/dev.json",
    }
    for name in wanted | {
        "net/terraform.tfstate.backup",
        "net/.terraform/terraform.tfstate",
        "app/node_modules/x/stack.json",
        ".pulumi/history/shop/dev/a.json",
    }:
        sf.write(name, one_cluster() if "tfstate" in name else one_host().checkpoint())
    sf.write("net/main.tf", "")
    sf.write("modules/vpc/main.tf", '# backend "s3" {}')
    sf.write("app/package.json", '{"version": "1.0.0", "scripts": {"deployment": "x"}}')
    (sf.directory / "loop").symlink_to(sf.directory)
    assert set(states(sf.json("scan", "--recursive", "--offline", code=3))) == wanted


@pytest.mark.parametrize("name", [arn("ec2", f"instance/{instance_id(1)}"), instance_id(1)])
def test_a_parent_in_another_stack_is_linked_by_its_arn_or_id(sf, aws, name):
    state = State()
    state.add("null_resource.agent")
    paths = sf.write("hosts.json", one_host()), sf.write("apps.tfstate", state)
    found = sf.json("scan", *paths, "--link", f"null_resource.agent={name}", code=2)["states"]
    assert [row["name"] for row in found[1]["remove"]] == ["null_resource.agent"]
    assert "matches nothing in any" in sf.error("scan", *paths, "--assume-gone", "nothing")


@pytest.mark.parametrize(
    "flags, env, selected, expected",
    [
        ([], {}, None, "terraform.tfstate"),
        ([], {}, "stage", "terraform.tfstate.d/stage/terraform.tfstate"),
        ([], {"TF_WORKSPACE": "prod"}, "stage", "terraform.tfstate.d/prod/terraform.tfstate"),
        (["--workspace", "default"], {"TF_WORKSPACE": "prod"}, "stage", "terraform.tfstate"),
        ([], {"TF_DATA_DIR": "data"}, "stage", "elsewhere.tfstate"),
    ],
)
def test_a_local_project_needs_no_native_tool(sf, flags, env, selected, expected):
    sf.write("main.tf", "")
    for name in (
        "terraform.tfstate",
        "elsewhere.tfstate",
        *(f"terraform.tfstate.d/{each}/terraform.tfstate" for each in ("stage", "prod")),
    ):
        sf.write(name, one_cluster())
    sf.write(
        "data/terraform.tfstate",
        json.dumps(
            {
                "version": 3,
                "backend": {
                    "type": "local",
                    "config": {"path": "elsewhere.tfstate"},
                    "hash": 2**64 - 1,
                },
            }
        ),
    )
    if selected:
        sf.write(".terraform/environment", selected)
    assert (
        sf.prune(*BLUE, *flags, env={"PATH": "/nowhere", **env}, code=0).state["state"] == expected
    )


@pytest.mark.parametrize(
    "files, said",
    [
        ({}, "no state in this directory"),
        ({"Pulumi.yaml": "name: shop"}, "pulumi is needed"),
        ({"main.tf": 'terraform { backend "s3" {} }'}, "terraform is needed"),
        ({"main.tofu": ""}, "tofu is needed"),
        ({"terragrunt.hcl": ""}, "terragrunt is needed"),
        ({"terragrunt.hcl": "", "statefix.yaml": "binary: terragrunt"}, "terragrunt is needed"),
        ({"Pulumi.yaml": "", "stack.json": "{}"}, "the Pulumi project in .; stack.json"),
        (
            {"main.tf": "terraform {\n cloud {}\n}", "terraform.tfstate": "{}"},
            "the Terraform project in .; terraform.tfstate",
        ),
    ],
)
def test_a_project_that_cannot_be_opened_gets_one_message(sf, files, said):
    for name, content in files.items():
        sf.write(name, content)
    error = sf.error("scan", env={"PATH": "/nowhere"})
    assert said in error and error.count("\n") == 1


class TestConfiguration:
    def test_links_and_exclusions_stand_and_add_up(self, sf, aws):
        state = State()
        state.cluster("blue")
        for name in "abc":
            state.add(f"helm_release.{name}")
        path = sf.write("infra/terraform.tfstate", state)
        near = (
            "version: 1\nlinks:\n  - {child: helm, parent: aws_eks_cluster.blue}\nexclude:"
            " [helm_release.a]\nsnapshot_dir: undo\n"
        )
        validate(yaml.safe_load(near), "config")
        sf.write("infra/statefix.yaml", near)
        sf.write("statefix.yaml", "exclude:\n  - helm_release.b\n")
        assert sf.prune(path, code=0).remove == {"helm_release.c", "aws_eks_cluster.blue"}
        assert (sf.directory / "infra/undo/HEAD").exists()
        assert "a configured link is ignored" in sf.scan(path, code=0).warnings

    @pytest.mark.parametrize(
        "text, said",
        [
            ("timeout: 5s\nexcludes: [a]", 'line 2: unknown key "excludes"'),
            ("assume_gone: [a]", 'line 1: unknown key "assume_gone"'),
            ("\n\nexclude: a", 'line 3: "exclude" must be a list'),
            (
                "exclude:\n  - a\n  - [b, c]",
                'line 3: each item of "exclude" must be a single value',
            ),
            ("exclude:\n  -\n", 'line 2: each item of "exclude" has no value'),
            ("links:\n  - child: a", 'line 2: each item of "links" needs "parent"'),
            ("max_remove: many", 'line 1: "max_remove" must be a whole number'),
            ("min_age: 5", 'line 1: "min_age" must be a duration'),
            ("version: 2", "must be at most 1"),
            ("exclude: [a]\nexclude: [b]", 'line 2: "exclude" is given twice'),
            ("exclude: [a]\n---\nexclude: [b]", "line 2: a second document"),
            ("aws:\n\tprofile: a", "line 2: not valid YAML"),
            ("aws:\n  accounts:\n    123: {}", "line 3: a key must be an account id"),
            (
                (
                    "catalog:\n  resources:\n    - {types: [a], lives_in: {kind: none, attribute:"
                    " [b]}}"
                ),
                'no kind "none"',
            ),
            ("checks: [{parent: a, present: [0], gone: [1]}]", "give one of"),
            (
                "checks: [{parent: a, command: [x], present: [0], gone: [127]}]",
                "127 tells that the check failed",
            ),
            (
                "checks: [{parent: a, url: 'http://127.0.0.1:1', present: [200], gone: [404]}]",
                "gone_output",
            ),
        ],
    )
    def test_a_mistake_is_an_error_with_its_line(self, sf, text, said):
        sf.write("terraform.tfstate", one_cluster())
        sf.write("statefix.yaml", text)
        assert said in sf.error("scan", "--offline")

    def test_a_misnamed_file_is_not_ignored(self, sf):
        sf.write("terraform.tfstate", one_cluster())
        sf.write("statefix.yml", "exclude: ['*']")
        assert "rename it" in sf.error("prune", "--parent-missing", "--yes", *BLUE)
        assert not sf.scan("--config", "statefix.yml", *BLUE).remove

    @pytest.mark.parametrize(
        "script, verdict",
        [
            ("exit 0", "present"),
            ("echo no such VM >&2; exit 1", "gone"),
            ("echo daemon is down; exit 1", "unknown"),
            ("echo no such VM; exit 2", "unknown"),
            ("kill -9 $$", "unknown"),
            ("exec sleep 60", "unknown"),
        ],
    )
    def test_a_local_check(self, sf, script, verdict):
        state = State()
        state.add("thing_x.inside")
        check = {
            "parent": "vm",
            "command": ["sh", "-c", script],
            "present": [0],
            "gone": [1],
            "gone_output": "no such VM",
        }
        sf.write(
            "statefix.yaml",
            json.dumps(
                {
                    "checks": [check],
                    "links": [{"child": "thing_x.*", "parent": "vm"}],
                    "timeout": "1s",
                }
            ),
        )
        report = sf.scan(sf.write("terraform.tfstate", state))
        assert report.verdicts == {"vm": verdict} and bool(report.remove) == (verdict == "gone")


@pytest.mark.parametrize("mode", [0o000, 0o444])
def test_an_unreadable_directory_is_reported_and_hides_no_other(sf, mode):
    for name in ("a", "closed", "z"):
        sf.write(f"{name}/terraform.tfstate", one_cluster())
    (sf.directory / "closed").chmod(mode)
    # Root reads everything, until it gives up the capabilities for that.
    limited = ["setpriv", "--bounding-set=-all"] * (os.geteuid() == 0)
    result = subprocess.run(
        [*limited, PROGRAM, "scan", "--recursive", "--offline", "--format", "json"],
        cwd=sf.directory,
        env=sf.environment(),
        capture_output=True,
    )
    (sf.directory / "closed").chmod(0o700)
    errors = {state["state"]: state["error"] for state in json.loads(result.stdout)["states"]}
    assert result.returncode == 1 and "Permission denied" in errors.pop("closed")
    assert errors == {"a/terraform.tfstate": None, "z/terraform.tfstate": None}
