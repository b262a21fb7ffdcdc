"""The static program, copied alone into a root that has none of this system's files."""

import os
import platform
import shutil
import socketserver
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from support.network import Proxy, certify, serve_tls
from support.states import one_cluster

HOST = "aws.corp.test"
NAME_SERVER = "127.53.0.1"
AS_ROOT = ["unshare"] if os.geteuid() == 0 else ["unshare", "--map-root-user"]


def dns_reply(query, truncated):
    """HOST has the address 127.0.0.1, and no other name exists."""
    question = query[12 : query.index(0, 12) + 5]
    labels = HOST.encode().split(b".")
    known = question[:-5] == b"".join(bytes([len(label)]) + label for label in labels)
    answered = known and question[-4:-2] == b"\0\1" and not truncated
    flags = 0x8180 | (0x200 if truncated else 0) | (0 if known else 3)
    record = struct.pack(">HHHIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 1)
    return query[:2] + struct.pack(">5H", flags, 1, answered, 0, 0) + question + record * answered


class OverUdp(socketserver.BaseRequestHandler):
    def handle(self):
        query, channel = self.request
        channel.sendto(dns_reply(query, self.server.truncates), self.client_address)


class OverTcp(socketserver.StreamRequestHandler):
    def handle(self):
        reply = dns_reply(self.rfile.read(int.from_bytes(self.rfile.read(2), "big")), False)
        self.wfile.write(len(reply).to_bytes(2, "big") + reply)


class Tcp(socketserver.ThreadingTCPServer):
    allow_reuse_address = True


@pytest.fixture
def dns():
    udp, tcp = socketserver.UDPServer((NAME_SERVER, 53), OverUdp), Tcp((NAME_SERVER, 53), OverTcp)
    udp.truncates = False
    for server in (udp, tcp):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield udp
    for server in (udp, tcp):
        server.shutdown()
        server.server_close()


class Root:
    """Holds the program, and a state whose cluster AWS, reached as HOST, no longer has."""

    def __init__(self, sf, aws, static):
        self.sf, self.path, self.program = sf, sf.directory / "root", ["/statefix"]
        certificate, key = certify(sf, HOST)
        self.authority = certificate.read_text()
        serve_tls(aws, certificate, key)
        self.env = {"AWS_ENDPOINT_URL": aws.url.replace("127.0.0.1", HOST), "HOME": None}
        self.state = self.write("terraform.tfstate", one_cluster())
        shutil.copy(static, self.path / "statefix")
        architecture = static.name.rpartition("-")[2]
        if architecture != platform.machine():
            shutil.copy(f"/usr/bin/qemu-{architecture}-static", self.path / "qemu")
            self.program.insert(0, "/qemu")

    def write(self, name, content):
        return self.sf.write(f"root/{name}", content)

    def use_dns(self, more=""):
        self.write("etc/resolv.conf", f"nameserver {NAME_SERVER}\n{more}")

    def trust(self, bundle="etc/ssl/certs/ca-certificates.crt"):
        self.write(bundle, self.authority)

    def run(self, *command, code=0, **env):
        result = subprocess.run(
            [*AS_ROOT, f"--root={self.path}", *command],
            env=self.sf.environment({**self.env, **env}),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout

    def scan(self, code, **env):
        return self.run(*self.program, "scan", "terraform.tfstate", code=code, **env)

    def assert_repairs(self):
        before = self.state.read_text()
        assert "GONE" in self.scan(2)
        self.run(*self.program, "prune", "--parent-missing", "--yes", "terraform.tfstate")
        assert "kubernetes_namespace" not in self.state.read_text()
        self.run(*self.program, "rollback", "--yes", "terraform.tfstate")
        assert self.state.read_text() == before.replace('"serial": 7', '"serial": 9')


@pytest.fixture
def root(sf, aws, static, dns):
    return Root(sf, aws, static)


def test_an_empty_root(root):
    root.use_dns()
    assert "GONE" not in root.scan(3)
    root.trust()
    root.assert_repairs()


def test_debian_11_with_an_authority_added_in_its_own_way(root):
    tarball = Path(os.environ["STATEFIX_TOOLS"]) / "debian-11.tar"
    subprocess.run(["tar", "-xf", tarball, "--no-same-owner", "-C", root.path], check=True)
    assert (root.path / "etc/debian_version").read_text().startswith("11.")
    root.use_dns()
    assert "certificate" in root.scan(3)
    root.trust("usr/local/share/ca-certificates/corp.crt")
    root.write("dev/null", "")
    root.run("/usr/sbin/update-ca-certificates", PATH="/usr/sbin:/usr/bin:/sbin:/bin")
    root.assert_repairs()


@pytest.mark.parametrize(
    "bundle",
    [
        pytest.param("etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", id="fedora"),
        pytest.param("etc/pki/tls/certs/ca-bundle.crt", id="centos"),
        pytest.param("etc/ssl/ca-bundle.pem", id="suse"),
        pytest.param("etc/ssl/cert.pem", id="alpine"),
    ],
)
def test_the_authorities_where_other_distributions_keep_them(root, bundle):
    root.use_dns()
    root.trust(bundle)
    root.scan(2)


def test_a_chosen_bundle_takes_the_place_of_the_systems(root, sf):
    root.use_dns()
    root.trust()
    root.write("other.pem", certify(sf, "other.test")[0].read_text())
    assert "certificate" in root.scan(3, SSL_CERT_FILE="/other.pem")


def test_a_name_in_the_hosts_file(root):
    root.trust()
    root.use_dns()
    root.write("etc/hosts", "127.0.0.1 elsewhere.test\n")
    elsewhere = root.env["AWS_ENDPOINT_URL"].replace(HOST, "elsewhere.test")
    assert "certificate" in root.scan(3, AWS_ENDPOINT_URL=elsewhere)
    root.write("etc/hosts", "")
    assert "certificate" not in root.scan(3, AWS_ENDPOINT_URL=elsewhere)


def test_an_answer_too_long_for_udp(root, dns):
    root.trust()
    root.use_dns()
    dns.truncates = True
    root.scan(2)


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_found_through_a_search_domain(root, aws, scheme):
    root.trust()
    root.use_dns("search corp.test\n")
    with Proxy(aws) as proxy:
        root.scan(2, https_proxy=f"{scheme}://{proxy.address.replace('127.0.0.1', 'aws')}")
    assert {target.partition(":")[0] for target in proxy.targets} == {HOST}


def test_a_state_in_utf_16(root):
    root.trust()
    root.use_dns()
    root.write("terraform.tfstate", one_cluster().dump().encode("utf-16"))
    assert "kubernetes_namespace.app" in root.scan(2)


def test_it_is_hardened_and_needs_no_loader(static):
    command = ["readelf", "--segments", "--dynamic", "--wide", static]
    headers = subprocess.check_output(command, text=True)
    assert "Position-Independent" in headers and "GNU_RELRO" in headers
    assert "INTERP" not in headers and "NEEDED" not in headers and "RWE" not in headers


def test_the_notice_of_each_library_goes_with_it(static):
    text = static.with_suffix(".licenses.txt").read_text()
    holders = ("Rich Felker", "OpenSSL Project", "Mark Adler", "Meta Platforms", "Petri Lehtinen")
    holders += ("Kirill Simonov", "Thai Open Source", "Sara Golemon", "Daniel Stenberg", "libgit2")
    assert [holder for holder in holders if holder not in text] == []
