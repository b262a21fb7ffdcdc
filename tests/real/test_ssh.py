"""The SSH probe and configured checks, against real sshd."""

import contextlib
import getpass
import json
import os
import socket
import subprocess
import threading
import time

import pytest
from support.states import Stack

USER = getpass.getuser()
PORT = 2200


def keygen(path, type="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", type, "-N", passphrase, "-f", path], check=True)
    return path


def public(path):
    return path.with_suffix(".pub").read_text().strip()


class Sshd:
    def __init__(self, directory, address):
        self.directory, self.address, self.process = directory, address, None
        directory.mkdir()
        self.keys = [keygen(directory / type, type) for type in ("ed25519", "ecdsa")]
        self.host_key = public(self.keys[0])
        self.authorized = directory / "authorized"
        self.authorized.touch()
        self.log = directory / "log"

    def start(self, password=None):
        options = [
            f"ListenAddress={self.address}:{PORT}",
            f"AuthorizedKeysFile={self.authorized}",
            "PidFile=none",
            "StrictModes=no",
            "PermitRootLogin=yes",
            "LogLevel=VERBOSE",
        ]
        command = [
            "/usr/sbin/sshd",
            "-D",
            "-e",
            "-f",
            "/dev/null",
            *(f"-h{key}" for key in self.keys),
            *(f"-o{option}" for option in options),
        ]
        if password:
            # The password exists only in this sshd's own view of the file system.
            digest = subprocess.check_output(
                ["openssl", "passwd", "-6", "-stdin"], input=password, text=True
            ).strip()
            (self.directory / "shadow").write_text(f"{USER}:{digest}:19000:0:99999:7:::\n")
            script = 'mount --bind "$0" /etc/shadow && exec "$@"'
            command = [
                "unshare",
                "--mount",
                "sh",
                "-c",
                script,
                self.directory / "shadow",
                *command,
            ]
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        while "Server listening" not in self.log.read_text():
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        return self

    def allow(self, key):
        self.authorized.write_text(public(key))
        return key

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def connection(self, **members):
        return {"host": self.address, "port": PORT, "user": USER, **members}


@pytest.fixture
def sshd(sf):
    made = []

    def make():
        made.append(Sshd(sf.directory / f"sshd{len(made)}", f"127.2.0.{len(made) + 1}"))
        return made[-1]

    yield make
    for each in made:
        each.stop()


def scan(sf, *connections, flags=(), **keywords):
    stack = Stack()
    for index, connection in enumerate(connections):
        stack.command(f"setup-{index}", "", connection=connection)
    return sf.scan(sf.write("stack.json", stack), *flags, **keywords)


def test_alive_then_stopped(sf, sshd):
    host = sshd().start()
    name, connection = f"ssh://{host.address}:{PORT}", host.connection(password="never sent")
    assert scan(sf, connection, code=0).verdicts == {name: "present"}
    assert "is refused" in scan(sf, connection, flags=["--assume-gone", name], code=1).error
    assert "password" not in host.log.read_text()
    host.stop()
    report = scan(sf, connection, code=3)
    assert (
        "connection refused" in report.evidence
        and report.parents[name]["settle_with"] == f"--assume-gone {name}"
    )
    assert scan(sf, connection, flags=["--assume-gone", name]).remove == {"setup-0"}


def test_a_name_that_does_not_resolve(sf):
    assert "no such name" in scan(sf, {"host": "nowhere.invalid"}, code=3).evidence


@pytest.mark.parametrize("record", ["hostKey", "known_hosts", "hashed", "ecdsa"])
def test_the_host_key_is_checked_against_the_record(sf, sshd, record):
    host, other = sshd().start(), sshd()
    for owner, code, said in ((host, 0, "the host key on record"), (other, 3, "another host key")):
        key = public(owner.keys[record == "ecdsa"])
        line = "" if record == "hostKey" else f"[{host.address}]:{PORT} {key}\n"
        known = sf.write(
            "home/.ssh/known_hosts",
            f"@cert-authority * {key}\n{host.address} {other.host_key}\n{line}",
        )
        if record == "hashed":
            subprocess.run(["ssh-keygen", "-q", "-H", "-f", known], check=True, capture_output=True)
        assert (
            said
            in scan(
                sf, host.connection(**({"hostKey": key} if record == "hostKey" else {})), code=code
            ).evidence
        )


def test_a_revoked_key_is_not_trusted(sf, sshd):
    host = sshd().start()
    sf.write("home/.ssh/known_hosts", f"@revoked * {host.host_key}\n")
    assert "revokes" in scan(sf, host.connection(hostKey=host.host_key), code=3).evidence


@pytest.mark.parametrize("login", ["key", "locked key", "password", "agent"])
def test_behind_a_jump_host(sf, sshd, login):
    jump, host = (
        sshd().start(password="open sesame" if login == "password" else None),
        sshd().start(),
    )
    key = jump.allow(
        keygen(sf.directory / "key", passphrase="unlock" if login == "locked key" else "")
    )
    credentials = (
        {"password": "open sesame"}
        if login == "password"
        else {
            "privateKey": key.read_text(),
            "privateKeyPassword": "unlock" * (login == "locked key"),
        }
    )
    agent = None
    if login == "agent":
        credentials, sf.env["SSH_AUTH_SOCK"] = {}, f"/tmp/statefix-agent-{os.getpid()}"
        agent = subprocess.Popen(
            ["ssh-agent", "-D", "-a", sf.env["SSH_AUTH_SOCK"]], stdout=subprocess.PIPE
        )
        agent.stdout.readline()
        subprocess.run(["ssh-add", "-q", key], env=sf.environment(), check=True)
    try:
        assert (
            "no credentials were sent"
            in scan(sf, host.connection(proxy=jump.connection(**credentials)), code=3).evidence
        )
        assert "Accepted" not in jump.log.read_text() and "Failed" not in jump.log.read_text()

        connection = host.connection(
            hostKey=host.host_key, proxy=jump.connection(hostKey=jump.host_key, **credentials)
        )
        assert (
            "through its jump host: it answers, with the host key on record"
            in scan(sf, connection, code=0).evidence
        )
        host.stop()
        assert "the jump host could not connect" in scan(sf, connection, code=3).evidence
    finally:
        if agent:
            agent.terminate()
            agent.wait()


def test_many_hosts_behind_one_jump_host(sf, sshd):
    jump, host = sshd().start(), sshd().start()
    proxy = jump.connection(
        hostKey=jump.host_key, privateKey=jump.allow(keygen(sf.directory / "key")).read_text()
    )
    others = [{"host": f"127.3.0.{index}", "port": PORT, "proxy": proxy} for index in range(1, 30)]
    report = scan(sf, host.connection(proxy=proxy), *others, flags=["--timeout", "60s"], code=3)
    assert (
        report.evidence.count("could not connect to it") == 29 and "it answers" in report.evidence
    )


@pytest.mark.parametrize("drops, said", [(2, "it answers"), (3, "handshake failed")])
def test_a_busy_jump_host_is_tried_again(sf, sshd, drops, said):
    jump, host = sshd().start(), sshd().start()
    key = jump.allow(keygen(sf.directory / "key")).read_text()

    def relay(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def serve(door):
        for _ in range(drops):
            door.accept()[0].close()
        with contextlib.suppress(OSError), door.accept()[0] as near:
            with socket.create_connection((jump.address, PORT)) as far:
                threading.Thread(target=relay, args=(far, near), daemon=True).start()
                relay(near, far)

    with socket.create_server(("127.2.1.1", PORT)) as door:
        server = threading.Thread(target=serve, args=(door,), daemon=True)
        server.start()
        proxy = jump.connection(host="127.2.1.1", hostKey=jump.host_key, privateKey=key)
        assert said in scan(sf, host.connection(proxy=proxy), flags=["--timeout", "60s"]).evidence
        door.shutdown(socket.SHUT_RDWR)
        server.join()


def test_an_rsa_key_is_not_called_wrong(sf, sshd):
    jump, host = sshd().start(), sshd().start()
    key = jump.allow(keygen(sf.directory / "key", "rsa"))
    report = scan(
        sf,
        host.connection(proxy=jump.connection(hostKey=jump.host_key, privateKey=key.read_text())),
    )
    assert report.code == 0 or "cannot use RSA keys" in report.evidence
    wrong = jump.connection(
        hostKey=jump.host_key, privateKey=keygen(sf.directory / "wrong").read_text()
    )
    assert "the login was refused" in scan(sf, host.connection(proxy=wrong), code=3).evidence


def test_100_silent_hosts_are_waited_for_together(sf):
    """Each connection is held until its timeout, so one at a time they could not all be open."""
    addresses = [f"127.4.0.{index + 1}" for index in range(100)]
    listeners = [socket.create_server((address, PORT)) for address in addresses]
    open_at_once = []

    def accept():
        for connection in [listener.accept()[0] for listener in listeners]:
            connection.recv(1000)  # its greeting
            connection.setblocking(False)
            try:
                connection.recv(1)
            except BlockingIOError:
                open_at_once.append(connection)

    threading.Thread(target=accept, daemon=True).start()
    hosts = [{"host": address, "port": PORT} for address in addresses]
    report = scan(sf, *hosts, flags=["--timeout", "5s"], code=3)
    assert report.evidence.count("timed out after 5s") == len(open_at_once) == 100


@pytest.mark.parametrize(
    "run, verdict",
    [
        ("true", "present"),
        ("echo no domain >&2; exit 1", "gone"),
        ("echo no daemon; exit 1", "unknown"),
        ("not-installed", "unknown"),
        ("kill -9 $$", "unknown"),
        ("sleep 8", "unknown"),
    ],
)
def test_a_check_on_another_host_can_prove_absence(sf, sshd, run, verdict):
    hypervisor = sshd().start()
    login = hypervisor.connection(
        host_key=hypervisor.host_key,
        identity_file=hypervisor.allow(keygen(sf.directory / "key")).name,
    )
    check = {
        "parent": "ssh://127.9.9.9",
        "ssh": login,
        "run": run,
        "present": [0],
        "gone": [1],
        "gone_output": "no domain",
    }
    sf.write("statefix.yaml", json.dumps({"checks": [check], "timeout": "5s"}))
    report = scan(sf, {"host": "127.9.9.9"})
    assert report.verdicts == {"ssh://127.9.9.9": verdict} and bool(report.remove) == (
        verdict == "gone"
    )
    hypervisor.stop()
    assert "connection refused" in scan(sf, {"host": "127.9.9.9"}, code=3).evidence


def write_config(sf, jump, host):
    """The host is "app", behind "gate". Each has its key on record only where the file says."""
    key = jump.allow(keygen(sf.directory / "key"))
    host.allow(key)
    lines = f"[{jump.address}]:{PORT} {jump.host_key}\nthe-app {host.host_key}\n"
    sf.write(
        "home/.ssh/config",
        f"Host app.invalid\n HostName {host.address}\n ProxyJump gate\n HostKeyAlias the-app\n"
        f"Host gate\n HostName {jump.address}\n"
        f"Host *\n Port {PORT}\n User {USER}\n IdentityFile {key}\n"
        f" UserKnownHostsFile {sf.write('records', lines)}\n",
    )


def test_ssh_config_leads_to_the_host(sf, sshd):
    jump, host = sshd().start(), sshd().start()
    write_config(sf, jump, host)
    evidence = scan(sf, {"host": "app.invalid"}, code=0).evidence
    assert "through its jump host: it answers, with the host key on record" in evidence
    assert "Accepted" in jump.log.read_text() and "Accepted" not in host.log.read_text()

    check = {"parent": "vm", "ssh": {"host": "app.invalid"}, "run": "exit 7"}
    links = [{"child": "setup-0", "parent": "vm"}]
    settings = {"checks": [{**check, "present": [0], "gone": [7]}], "links": links}
    sf.write("statefix.yaml", json.dumps(settings))
    assert scan(sf, {"host": "app.invalid"}).verdicts["vm"] == "gone"


@pytest.mark.parametrize("line", ["ProxyJump 127.0.0.1:1", "ProxyCommand touch ran", "Nonsense 1"])
def test_the_recorded_way_is_tried_if_ssh_config_leads_nowhere(sf, sshd, line):
    host = sshd().start()
    sf.write("home/.ssh/config", f"Host *\n {line}\n")
    assert "SSH: it answers" in scan(sf, host.connection(), code=0).evidence
    assert not (sf.directory / "ran").exists()
