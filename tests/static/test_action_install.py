"""How the action gets the program, against stand-ins for the release and for the runner's cache."""

import functools
import hashlib
import http.server
import re
import shutil
import subprocess
import threading

import pytest
import yaml
from support.run import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
VERSION = re.search(r"^VERSION = (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
TAG, COMMIT = f"v{VERSION}", "c0ffee" * 6 + "0123"


class Runner:
    """Runs the steps that come before statefix's own, each job in a fresh directory."""

    def __init__(self, sf, url):
        self.sf, self.url, self.cache, self.jobs = sf, url, {}, 0
        self.source = ROOT

    def expand(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.values.get(match[1], ""), text)

    def is_wanted(self, step):
        name, operator, value = step.get("if", "always == ''").split()
        return (self.values.get(name, "") == value.strip("'")) == (operator == "==")

    def use_cache(self, step):
        key, path = (self.expand(step["with"][name]) for name in ("key", "path"))
        if step["uses"].startswith("actions/cache/save@"):
            self.cache[key] = shutil.copytree(path, self.temp / "saved")
        elif key in self.cache:
            shutil.copytree(self.cache[key], path)

    def run(self, step):
        outputs = self.sf.write(self.temp / "outputs", "")
        env = {
            "GITHUB_ACTION_PATH": self.source,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_OUTPUT": outputs,
            "GITHUB_PATH": self.temp / "path",
            "RUNNER_TEMP": self.temp,
            "CFLAGS": "-O0",
            "STATEFIX_NO_INSTALL": 1,
            **{name: self.expand(value) for name, value in step.get("env", {}).items()},
        }
        command = ["bash", "-ec", step["run"]]
        self.log += subprocess.check_output(command, env=self.sf.environment(env), text=True)
        for line in outputs.read_text().splitlines():
            name, value = line.split("=", 1)
            self.values[f"steps.{step['id']}.outputs.{name}"] = value

    def job(self, ref=TAG, sha256="", repository="owner/statefix", until="statefix"):
        """Returns the program that it put in the PATH, if any."""
        self.jobs += 1
        self.temp, self.log = self.sf.directory / f"job{self.jobs}", ""
        path = self.sf.write(self.temp / "path", "")
        self.values = {
            "github.action_repository": repository,
            "github.action_ref": ref,
            "inputs.sha256": sha256,
            "runner.temp": str(self.temp),
        }
        for step in ACTION["runs"]["steps"]:
            if step.get("id") == until:
                break
            if self.is_wanted(step):
                (self.run if "run" in step else self.use_cache)(step)
        return shutil.which("statefix", path=path.read_text().strip())

    def would_build(self, **settings):
        assert self.job(until="build", **settings) is None
        assert not list(self.temp.glob("*/statefix*"))
        return self.values["steps.download.outputs.cache-key"]


@pytest.fixture
def release(sf, static):
    directory = sf.directory / "site/owner/statefix/releases/download" / TAG
    sf.write(directory / "commit.txt", COMMIT + "\n")
    for path in static.parent.glob(f"{static.name}*"):
        shutil.copyfile(path, directory / path.name)
    subprocess.run("sha256sum -- * >SHA256SUMS", shell=True, cwd=directory, check=True)
    return directory


@pytest.fixture
def runner(sf, release):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sf.directory / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Runner(sf, f"http://127.0.0.1:{server.server_address[1]}")
        server.shutdown()


def version_of(program):
    return subprocess.check_output([program, "--version"], text=True).split()[1]


@pytest.mark.parametrize("ref", [TAG, COMMIT])
def test_a_release_is_downloaded(runner, static, ref):
    program = runner.job(ref)
    assert version_of(program) == VERSION and open(program, "rb").read() == static.read_bytes()
    assert not runner.cache


def test_a_file_with_the_wrong_checksum_is_refused(runner, release, static):
    (release / static.name).write_bytes(static.read_bytes()[:-1])
    assert runner.would_build() and "wrong checksum" in runner.log


def test_a_checksum_that_the_workflow_gives_outranks_the_releases(runner, release, static):
    assert runner.would_build(sha256="0" * 64) and "wrong checksum" in runner.log
    (release / "SHA256SUMS").unlink()
    assert runner.job(sha256=f" {hashlib.sha256(static.read_bytes()).hexdigest().upper()}\n")


def test_a_file_without_a_checksum_is_not_taken(runner, release):
    (release / "SHA256SUMS").write_text("")
    assert runner.would_build()
    (release / "SHA256SUMS").unlink()
    assert runner.would_build()


@pytest.mark.parametrize("settings", [{"ref": "main"}, {"ref": "1" * 40}, {"repository": ""}])
def test_another_commit_does_not_get_the_releases_file(runner, settings):
    assert runner.would_build(**settings)


def test_an_installed_program_is_left_alone(runner, sf):
    sf.write("bin/statefix", "#!/bin/sh\n").chmod(0o755)
    sf.env["PATH"] += f":{sf.directory}/bin"
    assert runner.job() is None and not runner.cache


def test_it_builds_once_and_then_takes_the_cache(runner):
    assert version_of(runner.job("main")) == VERSION and "LD " in runner.log
    assert version_of(runner.job("main")) == VERSION and "LD " not in runner.log


def test_changed_source_is_built_again(runner, sf):
    runner.source = sf.directory / "source"
    for name in ("src", "adapters", "schemas", "scripts"):
        shutil.copytree(ROOT / name, runner.source / name)
    shutil.copy(ROOT / "Makefile", runner.source)
    key = runner.would_build(ref="main")
    assert runner.would_build(ref="main") == key
    sf.write("source/adapters/catalog/more.json", "{}")
    assert runner.would_build(ref="main") != key
