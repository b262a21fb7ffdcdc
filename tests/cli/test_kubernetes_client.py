"""Reaching an API server over TLS, in each way that a kubeconfig can ask for."""

import base64
import json
import ssl

import pytest
from aws_standin import Reply
from support.fake_balancers import Balancers, ingress_tags
from support.fake_cluster import Cluster
from support.network import Proxy, certify, serve_tls
from support.states import LONG_AGO
from support.sweeps import Sweep

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def kube(sf):
    """A server whose certificate is for api.test, and that accepts only that of client.test."""
    server = Cluster()
    serve_tls(server, *certify(sf, "api.test"))
    server.tls.load_verify_locations(certify(sf, "client.test")[0])
    server.tls.set_alpn_protocols(["h2", "http/1.1"])  # a client that takes up h2 fails here

    def configure(user=None, **changes):
        cluster = {"certificate-authority": "api.test.crt", "tls-server-name": "api.test"}
        cluster.update({key.replace("_", "-"): value for key, value in changes.items()})
        sf.env["KUBECONFIG"] = sf.write(
            "kube/config", server.kubeconfig(cluster=cluster, user=user)
        )

    server.configure = configure
    yield server
    server.close()


def plugin(sf, status):
    reply = json.dumps({"kind": "ExecCredential", "apiVersion": EXEC_VERSION, "status": status})
    sf.write("kube/plugin", f"#!/bin/sh\necho >>runs\ncat <<'END'\n{reply}\nEND\n").chmod(0o700)
    return {"exec": {"apiVersion": EXEC_VERSION, "command": "./plugin", "env": None}}


def test_a_token_goes_only_to_a_server_that_is_verified(sf, kube):
    for wrong in ({"tls_server_name": "other.test"}, {"certificate_authority": "client.test.crt"}):
        kube.configure({"token": "hunter2"}, **wrong)
        assert "hunter2" not in sf.error("baseline", "--format", "json", "--verbose")
    assert kube.requests == []
    kube.configure({"token": "hunter2"})
    sf.json("baseline", code=0)
    assert {request.headers["authorization"] for request in kube.requests} == {"Bearer hunter2"}


def test_a_client_certificate_from_files_or_from_a_plugin(sf, kube):
    kube.tls.verify_mode = ssl.CERT_REQUIRED
    files = {"client-certificate": "client.test.crt", "client-key": "client.test.key"}
    kube.configure(files)
    sf.json("baseline", code=0)
    texts = [(sf.directory / "kube" / name).read_text() for name in files.values()]
    kube.configure(plugin(sf, dict(zip(("clientCertificateData", "clientKeyData"), texts))))
    sf.json("baseline", code=0)
    assert (sf.directory / "runs").read_text() == "\n"
    kube.configure({})
    assert "could not be read" in sf.error("baseline", "--format", "json")


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_url_is_tunnelled_through_and_resolves_the_name(sf, kube, scheme):
    with Proxy(kube) as proxy:
        kube.configure(server="https://localhost:1", proxy_url=f"{scheme}://{proxy.address}")
        sf.json("baseline", code=0, env={"no_proxy": "*"})
    assert set(proxy.targets) == {"localhost:1"}


def test_a_pod_uses_its_service_account_if_it_has_no_kubeconfig(sf, kube):
    sf.write("pod/ca.crt", (sf.directory / "kube/api.test.crt").read_bytes())
    sf.env.update(
        STATEFIX_SERVICE_ACCOUNT_DIR=sf.write("pod/token", "of-the-pod").parent,
        KUBERNETES_SERVICE_HOST="127.0.0.1",
        KUBERNETES_SERVICE_PORT=kube.url.rpartition(":")[2],
    )
    sf.json("baseline", code=0)
    assert kube.requests[-1].headers["authorization"] == "Bearer of-the-pod"
    kube.configure({"token": "own"})
    sf.json("baseline", code=0)
    assert kube.requests[-1].headers["authorization"] == "Bearer own"


def test_throttling_is_waited_out_and_an_endless_list_is_not(sf, kube):
    kube.configure()
    refusals = [Reply(429, "slow down", {"Retry-After": "0"})] * 2
    kube.intercept = lambda request: refusals and refusals.pop()
    assert len(sf.json("baseline", code=0)["objects"]) == 2
    page = json.dumps({"kind": "List", "items": [], "metadata": {"continue": "again"}})
    kube.intercept = lambda request: "/clusterroles" in request.path and Reply(body=page)
    assert "does not end" in sf.error("baseline", "--format", "json")


def test_a_tunnel_is_its_clusters_only_if_that_authority_alone_vouches(sf, kube):
    cloud = Balancers()
    sf.env.update(cloud.environment())
    own, other = (
        (sf.directory / f"kube/{name}.test.crt").read_bytes() for name in ("api", "client")
    )
    cloud.clusters["blue"] = LONG_AGO
    cloud.stack("web", ingress_tags("default/web"))
    sf.write("kube/bundle.crt", own + other)

    def proved(authority, **settings):
        cloud.authorities["blue"] = base64.b64encode(authority).decode()
        kube.configure(**settings)
        return bool(Sweep(sf, "--cluster", "blue", "--region", "us-east-1").rows)

    assert proved(own)
    assert not proved(other)
    assert not proved(other, certificate_authority="bundle.crt")
    assert not proved(other, certificate_authority="client.test.crt", insecure_skip_tls_verify=True)
    cloud.close()
