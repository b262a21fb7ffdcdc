"""Each way to sign in to Azure and Google Cloud, against services that check the request."""

import base64
import functools
import hashlib
import json
import subprocess
import time

import pytest
from aws_standin import Reply, Server
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from support.clouds import TOKEN, parts, reply
from support.network import CLOSED, PEM, Proxy, certificate_for, pem_of
from support.parents import Terraform, add_parent, sample

SECRET = "hunter2 &=+"
FORM = "application/x-www-form-urlencoded"
CLOUD_PLATFORM = "https://www.googleapis.com/auth/cloud-platform"


@functools.cache
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


def unbase64(text):
    assert not set(text) & set("+/=")
    return base64.urlsafe_b64decode(text + "==")


def verified(jwt):
    """The header and claims of an assertion that rsa_key() signed, and that is valid now."""
    signed, _, signature = jwt.rpartition(".")
    public = rsa_key().public_key()
    public.verify(unbase64(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    header, claims = (json.loads(unbase64(part)) for part in signed.split("."))
    assert (header["alg"], header["typ"]) == ("RS256", "JWT")
    assert claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 600
    return header, claims


@pytest.fixture
def issuer():
    """Gives what `replies` has for a path. The requests are the test's to check."""
    server = Server()
    server.replies = {}
    server.intercept = lambda request: server.replies.get(parts(request)[0])
    yield server
    server.close()


def scanner(sf, world, kind):
    """Returns a function that scans a live parent with more variables, and gives the evidence."""
    builder = Terraform()
    world[kind].put(sample(kind, 1))
    link = f"{builder.add('vault_mount', 'child', {})}={add_parent(builder, sample(kind, 1), 'p')}"
    # So that no az or gcloud of this machine is run.
    sf.env.update(PATH=sf.directory / "bin", ARM_ACCESS_TOKEN=None, GOOGLE_OAUTH_ACCESS_TOKEN=None)

    def scan(code=0, **env):
        flags = ("--link", link, "--verbose", "--format", "json")
        result = sf("scan", world.write(builder), *flags, env=env, code=code)
        assert "hunter2" not in result.stdout + result.stderr
        return json.loads(result.stdout)["states"][0]["parents"][0]["evidence"]

    return scan


class TestAzure:
    @pytest.fixture
    def scan(self, sf, world, issuer):
        scan = scanner(sf, world, "azure-key-vault")
        world.config["azure"]["authority"] = issuer.url
        issuer.replies["/tenant/oauth2/v2.0/token"] = reply({"access_token": TOKEN})
        sf.env.update(ARM_CLIENT_ID="client", ARM_TENANT_ID="tenant")
        return scan

    def proof(self, world, issuer):
        """What the last request to Entra offered, besides what every such request must have."""
        request = issuer.requests[-1]
        form = request.form
        assert (request.method, request.headers["content-type"]) == ("POST", FORM)
        assert (form.pop("grant_type"), form.pop("client_id")) == ("client_credentials", "client")
        assert form.pop("scope") == f"{world['azure'].url}/.default"
        if "client_assertion" in form:
            type = form.pop("client_assertion_type")
            assert type == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        return form

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
    def test_secret_files(self, sf, world, issuer, scan, encoding):
        scan(
            ARM_CLIENT_ID=None,
            ARM_CLIENT_ID_FILE_PATH=sf.write("id", "client\n"),
            ARM_CLIENT_SECRET_FILE_PATH=sf.write("secret", f"{SECRET}\r\n".encode(encoding)),
        )
        assert self.proof(world, issuer) == {"client_secret": SECRET}

    @pytest.mark.parametrize("variable", ["ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"])
    def test_a_federated_token_file(self, sf, world, issuer, scan, variable):
        scan(**{variable: sf.write("token", f"{SECRET}\n")})
        assert self.proof(world, issuer) == {"client_assertion": SECRET}
        assert "nowhere" in scan(3, **{variable: "nowhere"})

    def test_github(self, world, issuer, scan):
        issuer.replies["/id"] = reply({"value": SECRET})
        job = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{issuer.url}/id?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "hunter2-job",
        }
        scan(3, **job)
        assert not issuer.requests
        assert "id-token: write" in scan(3, ARM_USE_OIDC="true")
        scan(ARM_USE_OIDC="true", **job)
        asked = issuer.requests[0]
        assert (asked.method, asked.headers["authorization"]) == ("GET", "Bearer hunter2-job")
        assert parts(asked)[1] == {"api-version": "2.0", "audience": "api://AzureADTokenExchange"}
        assert self.proof(world, issuer) == {"client_assertion": SECRET}

    def test_azure_pipelines(self, world, issuer, scan):
        issuer.replies["/oidctoken"] = reply({"oidcToken": SECRET})
        scan(
            ARM_USE_OIDC="1",
            SYSTEM_OIDCREQUESTURI=f"{issuer.url}/oidctoken",
            SYSTEM_ACCESSTOKEN="hunter2-job",
            ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="link",
        )
        asked = issuer.requests[0]
        assert (asked.method, asked.headers["authorization"]) == ("POST", "Bearer hunter2-job")
        assert asked.headers["content-type"] == "application/json"
        assert parts(asked)[1] == {"api-version": "7.1", "serviceConnectionId": "link"}
        assert self.proof(world, issuer) == {"client_assertion": SECRET}

    @pytest.mark.parametrize("form", ["pfx", "base64", "pem", "legacy"])
    def test_a_certificate(self, sf, world, issuer, scan, form):
        certificate = certificate_for(rsa_key(), "principal")
        locked = serialization.BestAvailableEncryption(SECRET.encode())
        archive = pkcs12.serialize_key_and_certificates(b"n", rsa_key(), certificate, None, locked)
        pem = certificate.public_bytes(PEM) + pem_of(rsa_key())
        if form == "legacy":
            export = ["openssl", "pkcs12", "-export", "-legacy", "-passout", f"pass:{SECRET}"]
            archive = subprocess.check_output([*export, "-in", sf.write("c.pem", pem)])
        env = {
            "legacy": {"ARM_CLIENT_CERTIFICATE_PATH": sf.write("c.pfx", archive)},
            "pfx": {"ARM_CLIENT_CERTIFICATE_PATH": sf.write("c.pfx", archive)},
            "base64": {"ARM_CLIENT_CERTIFICATE": base64.encodebytes(archive).decode()},
            "pem": {"AZURE_CLIENT_CERTIFICATE_PATH": sf.write("c.pem", pem)},
        }[form]
        scan(ARM_CLIENT_CERTIFICATE_PASSWORD=SECRET, ARM_CLIENT_SECRET="comes second", **env)
        header, claims = verified(self.proof(world, issuer)["client_assertion"])
        der = certificate.public_bytes(serialization.Encoding.DER)
        assert unbase64(header["x5t"]) == hashlib.sha1(der).digest()
        assert claims["aud"] == f"{issuer.url}/tenant/oauth2/v2.0/token"
        assert claims["iss"] == claims["sub"] == "client"
        assert claims["jti"] and claims["nbf"] <= time.time()
        if form != "pem":
            assert "password is wrong" in scan(3, **env)

    def test_managed_identity(self, world, issuer, scan):
        issuer.replies["/msi"] = reply({"access_token": TOKEN})
        machine = {"ARM_MSI_ENDPOINT": f"{issuer.url}/msi", "ARM_USE_MSI": "true"}
        scan(3, **{**machine, "ARM_USE_MSI": "false"})
        assert not issuer.requests
        scan(**machine)
        wanted = {"api-version": "2018-02-01", "resource": world["azure"].url}
        assert parts(issuer.requests[0])[1] == {**wanted, "client_id": "client"}
        assert issuer.requests[0].headers["metadata"] == "true"
        scan(**machine, ARM_CLIENT_ID=None, IDENTITY_HEADER="hunter2")
        assert parts(issuer.requests[1])[1] == {**wanted, "api-version": "2019-08-01"}
        assert issuer.requests[1].headers["x-identity-header"] == "hunter2"

    def test_a_refused_principal_says_why_and_az_does_not_stand_in(self, sf, issuer, scan):
        sf.write("bin/az", f"#!/bin/sh\necho {TOKEN}\n").chmod(0o755)
        error = {"error": "invalid_client", "error_codes": [7000222], "error_description": SECRET}
        issuer.replies["/tenant/oauth2/v2.0/token"] = reply(error, 401)
        assert "invalid_client (AADSTS7000222)" in scan(3, ARM_CLIENT_SECRET=SECRET)

    @pytest.mark.parametrize(
        "name, authority, manager",
        [
            (None, "login.microsoftonline.com", "management.azure.com"),
            ("USGovernment", "login.microsoftonline.us", "management.usgovcloudapi.net"),
            ("china", "login.chinacloudapi.cn", "management.chinacloudapi.cn"),
        ],
    )
    def test_other_clouds(self, world, scan, name, authority, manager):
        del world.config["azure"]
        with Proxy() as proxy:
            world.config["proxy"] = f"http://{proxy.address}"
            scan(3, ARM_ENVIRONMENT=name, ARM_CLIENT_SECRET=SECRET)
            scan(3, ARM_ENVIRONMENT=name, ARM_ACCESS_TOKEN=TOKEN)
            assert "azure.endpoint" in scan(3, ARM_ENVIRONMENT="mars", ARM_ACCESS_TOKEN=TOKEN)
        assert proxy.targets == [f"{authority}:443", f"{manager}:443"]


class TestGoogle:
    ACCOUNT = "ci@shop.iam.gserviceaccount.com"
    IMPERSONATE = f"/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"

    @pytest.fixture
    def scan(self, sf, world, issuer):
        scan = scanner(sf, world, "gcp-instance")
        world.config["gcp"]["endpoints"]["iamcredentials"] = issuer.url
        issuer.replies["/token"] = reply({"access_token": TOKEN})
        issuer.replies["/first"] = reply({"access_token": "hunter2-first"})
        issuer.replies[self.IMPERSONATE] = reply({"accessToken": TOKEN})
        return scan

    def user(self, url):
        client = {"client_id": "c", "client_secret": SECRET, "refresh_token": "r"}
        return {"type": "authorized_user", "token_uri": url, **client}

    def assert_impersonated(self, request, **more):
        assert (request.method, parts(request)[0]) == ("POST", self.IMPERSONATE)
        assert request.headers["authorization"] == "Bearer hunter2-first"
        assert request.headers["content-type"] == "application/json"
        assert json.loads(request.body) == {"scope": [CLOUD_PLATFORM], **more}

    @pytest.mark.parametrize(
        "variable, inline",
        [
            ("GOOGLE_CREDENTIALS", True),
            ("GOOGLE_CREDENTIALS", False),
            ("GOOGLE_CLOUD_KEYFILE_JSON", True),
            ("GCLOUD_KEYFILE_JSON", False),
            ("GOOGLE_APPLICATION_CREDENTIALS", False),
        ],
    )
    def test_a_key(self, sf, issuer, scan, variable, inline):
        key = {"type": "service_account", "client_email": self.ACCOUNT, "private_key_id": "k1"}
        key.update(private_key=pem_of(rsa_key()).decode(), token_uri=f"{issuer.url}/token")
        scan(**{variable: json.dumps(key) if inline else sf.write("key.json", json.dumps(key))})
        (request,) = issuer.requests
        assert request.headers["content-type"] == FORM
        assert request.form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        header, claims = verified(request.form["assertion"])
        assert (header["kid"], claims["iss"]) == ("k1", self.ACCOUNT)
        assert (claims["aud"], claims["scope"]) == (key["token_uri"], CLOUD_PLATFORM)

    @pytest.mark.parametrize(
        "mangled", ["hunter2+base64=", '{"private_key": "hunter2', '{"type": "service_account"}']
    )
    def test_a_mangled_key_is_named_and_not_shown(self, scan, mangled):
        assert "GOOGLE_CREDENTIALS" in scan(3, GOOGLE_CREDENTIALS=mangled)

    def test_a_users_default_credentials(self, sf, issuer, scan):
        path = "home/.config/gcloud/application_default_credentials.json"
        sf.write(path, json.dumps(self.user(f"{issuer.url}/token")))
        scan()
        client = {"client_id": "c", "client_secret": SECRET, "refresh_token": "r"}
        assert issuer.requests[0].form == {"grant_type": "refresh_token", **client}

    def test_a_workforce_user(self, issuer, scan):
        user = {**self.user(None), "token_url": f"{issuer.url}/token"}
        scan(GOOGLE_CREDENTIALS=json.dumps({**user, "type": "external_account_authorized_user"}))
        (request,) = issuer.requests
        assert request.form == {"grant_type": "refresh_token", "refresh_token": "r"}
        basic = base64.b64encode(f"c:{SECRET}".encode()).decode()
        assert request.headers["authorization"] == f"Basic {basic}"

    @pytest.mark.parametrize("source", ["file", "json url", "text url"])
    def test_workload_identity_federation(self, sf, issuer, scan, source):
        issuer.replies.update({"/id": reply({"value": SECRET}), "/plain": Reply(body=SECRET)})
        file = {
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{issuer.url}/token",
            "credential_source": {"file": str(sf.write("subject", f"{SECRET}\n"))},
        }
        if source == "text url":
            file["credential_source"] = {"url": f"{issuer.url}/plain"}
        if source == "json url":
            file["token_url"] = f"{issuer.url}/first"
            file["service_account_impersonation_url"] = issuer.url + self.IMPERSONATE
            file["credential_source"] = {
                "url": f"{issuer.url}/id?audience=p",
                "headers": {"Authorization": "Bearer hunter2-job"},
                "format": {"type": "json", "subject_token_field_name": "value"},
            }
        scan(GOOGLE_APPLICATION_CREDENTIALS=sf.write("wif.json", json.dumps(file)))
        assert issuer.requests[source != "file"].form == {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "audience": file["audience"],
            "scope": CLOUD_PLATFORM,
            "subject_token": SECRET,
            "subject_token_type": file["subject_token_type"],
        }
        if source == "json url":
            assert issuer.requests[0].headers["authorization"] == "Bearer hunter2-job"
            self.assert_impersonated(issuer.requests[2])

    def test_other_federated_sources_are_left_to_gcloud(self, sf, scan):
        file = {"type": "external_account", "credential_source": {"executable": {"command": "x"}}}
        env = {"GOOGLE_APPLICATION_CREDENTIALS": sf.write("wif.json", json.dumps(file))}
        script = f'#!/bin/sh\n[ "$2" = {{}} ] && echo {TOKEN}\n'
        sf.write("bin/gcloud", script.format("print-access-token")).chmod(0o755)
        assert "needs gcloud" in scan(3, **env)
        sf.write("bin/gcloud", script.format("application-default"))
        scan(**env)

    def test_impersonation(self, issuer, scan):
        first = {"GOOGLE_OAUTH_ACCESS_TOKEN": "hunter2-first"}
        scan(**first, GOOGLE_IMPERSONATE_SERVICE_ACCOUNT=self.ACCOUNT)
        self.assert_impersonated(issuer.requests[-1])
        file = {
            "type": "impersonated_service_account",
            "source_credentials": self.user(f"{issuer.url}/first"),
            "service_account_impersonation_url": issuer.url + self.IMPERSONATE,
            "delegates": ["projects/-/serviceAccounts/middle"],
        }
        scan(GOOGLE_CREDENTIALS=json.dumps(file))
        self.assert_impersonated(issuer.requests[-1], delegates=file["delegates"])
        assert "not an email" in scan(3, **first, GOOGLE_IMPERSONATE_SERVICE_ACCOUNT="a/../b")

    def test_the_metadata_server_is_reached_without_the_proxy(self, world, issuer, scan):
        path = "/computeMetadata/v1/instance/service-accounts/default/token"
        issuer.replies[path] = reply({"access_token": TOKEN})
        host = issuer.url.removeprefix("http://")
        scan(GCE_METADATA_HOST=host)
        assert "the proxy" in scan(3, GCE_METADATA_HOST=host, http_proxy=CLOSED)
        assert [request.headers["metadata-flavor"] for request in issuer.requests] == ["Google"] * 2
