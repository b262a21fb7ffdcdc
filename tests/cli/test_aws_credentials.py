"""The credential chain. Each source has a key id of its own, which shows in the signature."""

import json
import ssl
import subprocess

import pytest
from aws_standin import Aws, Reply, Server
from support.network import Proxy
from support.parents import Terraform, add_parent, sample
from support.states import ACCOUNT, Stack, arn, instance_id, one_host

ROLE = f"arn:aws:iam::{ACCOUNT}:role/reader"
GIVEN = {"Version": 1, "AccessKeyId": "GIVEN", "SecretAccessKey": "s", "SessionToken": "a-token"}


@pytest.fixture(autouse=True)
def account(sf, aws):
    """No credentials yet, a live instance, and an STS that hands out roles."""

    def assume(request):
        if request.action.startswith("AssumeRole"):
            name = request.form["RoleArn"].rpartition("/")[2].upper()
            keys = f"<AccessKeyId>{name}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
            keys += "<SessionToken>a-token</SessionToken>"
            result = f"{request.action}Result"
            return Reply(
                body=f"<Response><{result}><Credentials>{keys}</Credentials></{result}></Response>"
            )

    aws.intercept = assume
    aws.instances[instance_id(1)] = "running"
    sf.env.update(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    sf.write("stack.json", one_host())


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = s\n"


def key_used(sf, aws, **env):
    sf.scan(env=env, code=0)
    return aws.requests[-1].scope[0]


def program(sf, name, script):
    path = sf.write(name, f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_files_and_their_order(sf, aws):
    sf.write(
        "home/.aws/config",
        f"# note\r\n[default]\r\n{keys('CONFIG')}[profile  work ]\n{keys('WORK')}",
    )
    assert key_used(sf, aws) == "CONFIG"
    sf.write("home/.aws/credentials", f"[default]\n{keys('SHARED')}aws_session_token=a=b\n")
    assert key_used(sf, aws) == "SHARED"
    assert aws.requests[-1].headers["x-amz-security-token"] == "a=b"
    assert key_used(sf, aws, AWS_PROFILE="work") == "WORK"
    environment = {"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "s"}
    assert key_used(sf, aws, AWS_PROFILE="work", **environment) == "ENV"
    sf.write("statefix.yaml", "aws: {profile: work}")
    assert key_used(sf, aws, **environment) == "WORK"


def test_a_profile_that_does_not_exist_is_named(sf):
    assert 'no AWS profile "typo"' in sf.scan(env={"AWS_PROFILE": "typo"}, code=3).evidence


def test_a_chain_of_roles(sf, aws):
    sf.write(
        "home/.aws/config",
        f"[default]\nrole_arn = {ROLE}\nsource_profile = middle\nexternal_id = a b\n[profile"
        f" middle]\nrole_arn = {ROLE}/middle\nsource_profile = base\n[profile"
        f" base]\n{keys('BASE')}",
    )
    assert key_used(sf, aws) == "READER"
    assert [request.scope[0] for request in aws.requests[:2]] == ["BASE", "MIDDLE"]
    assert aws.requests[1].form["ExternalId"] == "a b"


def test_a_circle_of_roles_is_refused(sf):
    sf.write("home/.aws/config", f"[default]\nrole_arn = {ROLE}\nsource_profile = default\n")
    assert "circle" in sf.scan(code=3).evidence


def test_web_identity(sf, aws):
    token = sf.write("token", "header.claims.signature\n")
    assert key_used(sf, aws, AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=token) == "READER"
    assert aws.requests[0].form["WebIdentityToken"] == "header.claims.signature"
    assert "authorization" not in aws.requests[0].headers


def test_credential_process_runs_without_a_shell(sf, aws):
    helper = program(sf, "my helper", f"[ \"$1\" = '$HOME; a' ] && echo '{json.dumps(GIVEN)}'")
    sf.write("home/.aws/config", f'[default]\ncredential_process = "{helper}" "$HOME; a"\n')
    assert key_used(sf, aws) == "GIVEN"
    program(sf, "my helper", "echo locked out >&2; exit 1")
    assert "locked out" in sf.scan(code=3).evidence


def test_single_sign_on_goes_through_the_aws_cli(sf, aws):
    expected = "configure export-credentials --profile default --format process"
    program(sf, "bin/aws", f"[ \"$*\" = '{expected}' ] && echo '{json.dumps(GIVEN)}'")
    sf.write("home/.aws/config", "[default]\nsso_session = company\n")
    assert key_used(sf, aws, PATH=sf.directory / "bin") == "GIVEN"
    assert "aws sso login" in sf.scan(env={"PATH": "/nowhere"}, code=3).evidence


@pytest.fixture
def metadata():
    server = Server()
    yield server
    server.close()


def test_a_containers_role(sf, aws, metadata):
    metadata.intercept = lambda request: Reply(body=json.dumps(GIVEN))
    env = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{metadata.url}/v1",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": sf.write("token", "pod\n"),
    }
    assert key_used(sf, aws, **env) == "GIVEN"
    assert metadata.requests[0].headers["authorization"] == "pod"


def test_an_instances_role(sf, aws, metadata):
    roles = "/latest/meta-data/iam/security-credentials/"
    replies = {
        ("PUT", "/latest/api/token"): "ticket",
        ("GET", roles): "node",
        ("GET", roles + "node"): json.dumps(GIVEN),
    }
    metadata.intercept = lambda request: Reply(body=replies[request.method, request.path])
    env = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": metadata.url}
    sf.scan(env=env, code=3)
    assert not metadata.requests
    assert key_used(sf, aws, AWS_EC2_METADATA_DISABLED="false", **env) == "GIVEN"
    assert metadata.requests[-1].headers["x-aws-ec2-metadata-token"] == "ticket"


def test_each_account_can_have_its_own_credentials(sf, aws):
    accounts = {"BASE": ACCOUNT, "OTHER": "011111111111", "READER": "222222222222"}
    assume = aws.intercept

    def identify(request):
        aws.account = accounts.get(request.scope[0])
        return assume(request)

    stack = Stack()
    for number, account in enumerate(accounts.values()):
        server = stack.instance(f"server-{number}", number)
        server["outputs"]["arn"] = arn("ec2", f"instance/{server['id']}", account=account)
        stack.command(f"setup-{number}", server)
        aws.instances[server["id"]] = "running"
    aws.intercept = identify
    sf.write("stack.json", stack)
    sf.write("home/.aws/credentials", f"[default]\n{keys('BASE')}[other]\n{keys('OTHER')}")
    assert list(sf.scan(code=3).verdicts.values()) == ["present", "unknown", "unknown"]
    sf.write(
        "statefix.yaml",
        "aws:\n  accounts:\n    011111111111: {profile: other}\n    222222222222: {role_arn:"
        f" '{ROLE}'}}\n",
    )
    assert list(sf.scan(code=0).verdicts.values()) == ["present"] * 3


def test_endpoints_in_a_profile(sf, aws):
    services = "".join(f"{name} =\n  endpoint_url = {aws.url}\n" for name in ("ec2", "sts"))
    sf.write(
        "home/.aws/config", f"[default]\n{keys('A')}services = local\n[services local]\n{services}"
    )
    assert key_used(sf, aws, AWS_ENDPOINT_URL=None) == "A"


@pytest.mark.parametrize("configured", [False, True])
def test_a_proxy(sf, aws, configured):
    sf.write("home/.aws/credentials", f"[default]\n{keys('A')}")
    sf.write("statefix.yaml", f"proxy: {aws.url}" if configured else "")
    sf.scan(
        env={
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
            "http_proxy": None if configured else aws.url,
        },
        code=0,
    )
    assert aws.requests[0].path == "http://127.0.0.1:1/"


def test_a_custom_certificate_authority(sf):
    certificate, key = sf.directory / "ca.pem", sf.directory / "key.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Aws()
    accept = secure.listener.get_request
    secure.listener.get_request = lambda: (
        lambda peer, address: (context.wrap_socket(peer, server_side=True), address)
    )(*accept())
    secure.instances[instance_id(1)] = "running"
    sf.env.update(secure.environment(), AWS_ENDPOINT_URL=secure.url.replace("http", "https"))
    assert "certificate" in sf.scan(code=3).evidence
    sf.scan(env={"AWS_CA_BUNDLE": certificate}, code=0)
    sf.write("statefix.yaml", "ca_bundle: ca.pem")
    sf.scan(code=0)
    secure.close()


@pytest.mark.parametrize(
    "kind, region, host",
    [
        ("aws-instance", "us-east-1", "ec2-fips.us-east-1.amazonaws.com"),
        ("aws-eks-cluster", "us-east-1", "fips.eks.us-east-1.amazonaws.com"),
        ("aws-iam-role", "us-east-1", "iam-fips.amazonaws.com"),
        ("aws-instance", "us-gov-west-1", "ec2.us-gov-west-1.amazonaws.com"),
        ("aws-ecs-cluster", "us-gov-west-1", "ecs-fips.us-gov-west-1.amazonaws.com"),
    ],
)
def test_fips_endpoints_are_botocores(sf, aws, kind, region, host):
    builder = Terraform()
    link = f"{builder.add('vault_mount', 'child', {})}={add_parent(builder, sample(kind, 1), 'p')}"
    partition, in_profile = ("aws-us-gov", True) if "gov" in region else ("aws", False)
    text = builder.dump().replace("us-east-1", region).replace("arn:aws:", f"arn:{partition}:")
    state = sf.write("state.json", text)
    sf.write("home/.aws/config", f"[default]\n{keys('K')}use_fips_endpoint = {in_profile}\n")
    with Proxy() as proxy:
        env = {"AWS_ENDPOINT_URL": None, "https_proxy": proxy.address}
        env["AWS_USE_FIPS_ENDPOINT"] = None if in_profile else "true"
        sf.scan(state, "--link", link, env=env)
        sf.scan(state, "--link", link, env={**env, "AWS_ENDPOINT_URL_STS": aws.url})
    sts = "sts" if "gov" in region else "sts-fips"
    assert proxy.targets == [f"{sts}.{region}.amazonaws.com:443", f"{host}:443"]
