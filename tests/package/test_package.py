"""Each way of installing gives a program that works away from the source, for a plain user."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.run import PROGRAM, ROOT
from support.states import one_cluster, one_host

BUILD = Path(PROGRAM).parent
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def run(*command, **keywords):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **keywords
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture
def outside():
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


def assert_works(program, directory):
    work = directory / "work"
    work.mkdir(mode=0o777)
    work.chmod(0o777)
    for name, state, parent in (
        ("terraform.tfstate", one_cluster(), "aws_eks_cluster.blue"),
        ("stack.json", one_host(), "server"),
    ):
        as_user = {"cwd": work, "env": {"PATH": os.defpath}, **NOBODY}
        run("tee", name, input=state.dump(), **as_user)
        flags = (name, "--offline", "--assume-gone", parent)
        assert (
            subprocess.run([program, "scan", *flags], capture_output=True, **as_user).returncode
            == 2
        )
        assert (
            "Removed 2"
            in run(program, "prune", "--parent-missing", "--yes", *flags, **as_user).stdout
        )
        run(program, "rollback", "--yes", name, **as_user)
        assert (work / name).read_text() == state.dump().replace('"serial": 7', '"serial": 9')


def make(source, *words):
    """With none of the settings of the make that is running the tests, and without optimising."""
    env = {"PATH": os.environ["PATH"], "CFLAGS": "-O0"}
    run("make", "-C", source, f"-j{os.cpu_count()}", *words, env=env)


def test_the_debian_package(outside):
    [package] = BUILD.glob("statefix_*.deb")
    run("dpkg-deb", "--extract", package, outside / "root")
    program = outside / "root/usr/bin/statefix"
    assert_works(program, outside)

    depends = run("dpkg-deb", "--field", package, "Depends").stdout.strip()
    for library in (
        "libc6",
        "libcurl4",
        "libgit2",
        "libssh2",
        "libjansson",
        "libssl",
        "libyaml",
        "libexpat",
        "zlib",
        "libzstd",
    ):
        assert library in depends
    dynamic = run("readelf", "--dynamic", "--dyn-syms", "--wide", program).stdout
    assert "BIND_NOW" in dynamic and "PIE" in dynamic and "__stack_chk_fail" in dynamic


def test_the_tarball_with_destdir_and_uninstall(outside):
    [tarball] = BUILD.glob("statefix-*.tar.gz")
    run("tar", "-xf", tarball, "-C", outside)
    [source] = outside.glob("statefix-*")
    where = (f"DESTDIR={outside}/staged root", "PREFIX=/opt/sf")
    make(source, "install", *where)
    hidden = shutil.move(source, outside / "moved")
    assert_works(outside / "staged root/opt/sf/bin/statefix", outside)
    make(hidden, "uninstall", *where)
    assert not [path for path in (outside / "staged root").rglob("*") if path.is_file()]


def test_a_clone(outside):
    run("git", "clone", "-q", f"file://{ROOT}", outside / "clone")
    make(outside / "clone", "install", f"PREFIX={outside}/prefix")
    shutil.rmtree(outside / "clone")
    assert_works(outside / "prefix/bin/statefix", outside)


def test_the_manual_page_renders_without_a_warning(sf):
    page = sf.write("statefix.1", sf("help", "man", code=0).stdout)
    shown = run("man", "--warnings", "-l", page, env={**os.environ, "MANWIDTH": "80"})
    assert "--parent-missing" in shown.stdout and not shown.stderr


def test_each_shell_takes_its_completions(sf):
    bash, zsh, fish = (
        sf.write(name, sf("help", name, code=0).stdout) for name in ("bash", "zsh", "fish")
    )
    script = (
        '. "$0"; COMP_WORDS=(statefix prune --par); COMP_CWORD=2; _statefix; echo "${COMPREPLY[@]}"'
    )
    assert run("bash", "-c", script, bash).stdout == "--parent-missing\n"
    offered = run(
        "fish",
        "-c",
        "source $argv[1]; complete -C 'statefix graph --format '",
        fish,
        env=sf.environment(),
    ).stdout
    assert set(re.findall(r"^\w+", offered, re.MULTILINE)) == {"text", "dot", "mermaid"}
    script = '_arguments() { print -l -- "$@" }; words=(statefix rollback ""); CURRENT=3; . "$0"'
    assert "--to[restore" in run("zsh", "-fc", script, zsh).stdout


def test_graphviz_draws_names_as_text(sf):
    state = one_cluster()
    state.add("helm_release.web", after=["aws_eks_cluster.blue"], key='a"] \\N <b> &lt;')
    dot = sf("graph", sf.write("state.json", state), "--offline", "--format", "dot", code=0).stdout
    svg = run("dot", "-Tsvg", input=dot)
    assert (
        svg.stdout.count('class="node"') == 5
        and "\\\\N &lt;b&gt; &amp;lt;" in svg.stdout
        and not svg.stderr
    )
