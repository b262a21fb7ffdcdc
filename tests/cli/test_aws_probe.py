"""Only AWS's own word, in the right account and region, can make a parent gone."""

import json
import time

import pytest
from aws_standin import Aws, Reply, query_error
from support.states import LONG_AGO, Stack, State, instance_id, one_cluster, one_host

HTML = "<html><body>Not Found</body></html>"
PARENTS = {"DescribeInstances": one_host, "DescribeCluster": one_cluster}


def on(action, reply):
    return lambda request: reply if request.action == action else None


def assert_unknown(sf, state, why, *flags, **keywords):
    path = sf.write("state.json", state)
    before = path.read_bytes()
    report = sf.prune(path, "--timeout", "1s", *flags, code=3, **keywords)
    assert set(report.verdicts.values()) == {"unknown"} and why in report.evidence
    assert path.read_bytes() == before and not (sf.directory / ".statefix").exists()


@pytest.mark.parametrize("action", PARENTS)
class TestNothingIsRemoved:
    @pytest.mark.parametrize(
        "reply, why",
        [
            (query_error(403, "UnauthorizedOperation"), "HTTP 403 UnauthorizedOperation"),
            (Reply(429, "slow down"), "HTTP 429"),
            (Reply(500, HTML), "HTTP 500"),
            (Reply(404, HTML), "HTTP 404, without an error code"),
            (Reply(404, ""), "HTTP 404, without an error code"),
            (Reply(404, '{"message": "Not Found"}'), "HTTP 404, without an error code"),
            (Reply(403, "{}", {"x-amzn-ErrorType": "ResourceNotFoundException"}), "HTTP 403"),
            (Reply(302, "", {"Location": "http://127.0.0.1:1/"}), "HTTP 302"),
            (Reply(200, HTML), "the reply is cut off, or"),
            (Reply(200, "<DescribeInstancesResponse/>"), "the reply is cut off, or"),
            (
                Reply(200, "<DescribeInstancesResponse><reservationSet/>"),
                "the reply is cut off, or",
            ),
            (
                Reply(
                    200,
                    "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>",
                    cut_off=True,
                ),
                "cut off",
            ),
            (
                Reply(404, "{}", {"x-amzn-ErrorType": "ResourceNotFoundException"}, cut_off=True),
                "cut off",
            ),
            (Reply(hang=True), "timed out after 1s"),
        ],
    )
    def test_on_a_bad_reply(self, sf, aws, action, reply, why):
        aws.intercept = on(action, reply)
        assert_unknown(sf, PARENTS[action](), why)

    def test_in_the_wrong_account(self, sf, aws, action):
        aws.account = "999999999999"
        assert_unknown(sf, PARENTS[action](), "wrong account: the state records 123456789012")

    def test_without_credentials(self, sf, aws, action):
        assert_unknown(sf, PARENTS[action](), "no AWS credentials", env={"AWS_ACCESS_KEY_ID": None})
        assert not aws.requests

    def test_when_sts_fails(self, sf, aws, action):
        aws.intercept = on("GetCallerIdentity", query_error(403, "ExpiredToken"))
        assert_unknown(sf, PARENTS[action](), "ExpiredToken")

    def test_on_a_refused_connection(self, sf, aws, action):
        assert_unknown(
            sf, PARENTS[action](), "refused", env={"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
        )

    @pytest.mark.parametrize("sts_is_overridden", [False, True])
    def test_on_a_stray_endpoint(self, sf, aws, action, sts_is_overridden):
        stray = Aws()
        stray.instances[instance_id(1)] = "terminated"
        variable = "AWS_ENDPOINT_URL_EKS" if action == "DescribeCluster" else "AWS_ENDPOINT_URL_EC2"
        env = {variable: stray.url, "AWS_ENDPOINT_URL": aws.url if sts_is_overridden else None}
        assert_unknown(sf, PARENTS[action](), f"{variable} sends", env=env)
        stray.close()

    def test_when_the_second_look_fails(self, sf, aws, action):
        aws.intercept = lambda request: Reply(403) if len(aws.requests) > 2 else None
        assert_unknown(sf, PARENTS[action](), "HTTP 403")


def test_an_unfinished_listing_proves_no_absence(sf, aws):
    listing = "<reservationSet/><nextToken>more</nextToken>"
    page = f"<DescribeInstancesResponse>{listing}</DescribeInstancesResponse>"

    def first_page_only(request):
        if request.action == "DescribeInstances":
            return Reply(400) if "NextToken" in request.form else Reply(body=page)

    aws.intercept = first_page_only
    assert_unknown(sf, one_host(), "the listing is unfinished")
    aws.intercept = on("DescribeInstances", Reply(body=page))
    assert_unknown(sf, one_host(), "does not end")


def many_hosts(count):
    stack = Stack()
    for number in range(count):
        stack.command(f"setup-{number}", stack.instance(f"server-{number}", number))
    return stack


def test_200_live_instances_take_three_requests(sf, aws):
    aws.instances = {instance_id(number): "running" for number in range(200)}
    report = sf.scan(sf.write("stack.json", many_hosts(200)), code=0)
    assert list(report.verdicts.values()) == ["present"] * 200
    assert len(aws.requests) <= 3
    assert aws.requests[1].form["IncludeManagedResources"] == "true"


def test_every_page_is_read(sf, aws):
    aws.instances = {instance_id(number): "running" for number in range(1, 10)}
    aws.page_size = 2
    assert sf.scan(sf.write("stack.json", many_hosts(10))).remove == {"server-0", "setup-0"}


@pytest.mark.parametrize(
    "state", ["pending", "running", "stopping", "stopped", "shutting-down", "new-state"]
)
def test_an_instance_that_is_not_terminated_is_present(sf, aws, state):
    aws.instances[instance_id(1)] = state
    assert sf.scan(sf.write("stack.json", one_host()), code=0).verdicts == {"server": "present"}


def test_one_that_appears_at_the_second_look_is_present(sf, aws):
    def appear(request):
        if len(aws.requests) == 3:
            aws.instances[instance_id(1)] = "pending"

    aws.intercept = appear
    sf.scan(sf.write("stack.json", one_host()), code=0)


@pytest.mark.parametrize(
    "reply",
    [
        query_error(503, "RequestLimitExceeded"),
        query_error(400, "Throttling"),
        Reply(429, headers={"Retry-After": "1"}),
    ],
)
def test_throttling_is_waited_out(sf, aws, reply):
    aws.instances[instance_id(1)] = "terminated"
    aws.intercept = lambda request: reply if len(aws.requests) in (1, 3) else None
    assert sf.scan(sf.write("stack.json", one_host())).remove == {"server", "setup"}


def test_a_young_parent_is_not_gone_for_mere_absence(sf, aws):
    stack = Stack()
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    stack.command("setup", stack.instance("server", 1, created=now), created=now)
    assert_unknown(sf, stack, "--min-age")
    assert sf.scan("state.json", "--min-age", "0").remove
    aws.instances[instance_id(1)] = "terminated"
    assert sf.scan("state.json").remove


def test_the_region_comes_from_the_state(sf, aws):
    aws.instances[instance_id(1)] = "running"
    sf.scan(sf.write("stack.json", one_host()), env={"AWS_REGION": "eu-west-1"}, code=0)
    assert {request.scope[2] for request in aws.requests} == {"us-east-1"}


@pytest.mark.parametrize(
    "old, new, why",
    [
        (instance_id(1), "i-ABC", "malformed"),
        ("us-east-1", "evil.example", "not one of AWS's"),
        ("arn:aws:", "arn:aws-cn:", "not one of AWS's"),
        (f"instance/{instance_id(1)}", f"instance/{instance_id(2)}", "two different values"),
        (
            '"arn": "arn:aws:ec2:us-east-1:',
            '"region": "us-east-1", "x": "',
            "no account to compare",
        ),
        ('"arn"', '"x"', "no ARN or region"),
    ],
)
def test_a_parent_that_the_state_does_not_pin_down_is_unknown(sf, aws, old, new, why):
    assert_unknown(sf, one_host().dump().replace(old, new), why)


@pytest.mark.parametrize(
    "recorded",
    [
        LONG_AGO,
        "2024-01-02 03:04:05.678 +0000 UTC",
        "2024-01-02T04:04:05.678+01:00",
        "2024-01-01 19:04:05 -0800 PST",
        "yesterday",
        "2024-01-02T09:00:00",
        "",
    ],
)
def test_a_healthy_cluster_passes_in_each_spelling_of_its_creation_time(sf, aws, recorded):
    state = State()
    state.add("helm_release.web", after=[state.cluster("blue", recorded)])
    path = sf.write("terraform.tfstate", state)
    for live in (
        1704164645.678,
        1704164645,
        "2024-01-02T03:04:05.678000+00:00",
        "soon",
        1704164645678,
        None,
    ):
        aws.clusters["blue"] = live
        assert sf.scan(path, code=0).verdicts == {"aws_eks_cluster.blue": "present"}


def test_a_cluster_older_than_the_state_says_is_not_a_replacement(sf, aws):
    aws.clusters["blue"] = "2023-01-01T00:00:00Z"
    assert_unknown(sf, one_cluster(), "was created at 2023")


@pytest.mark.parametrize("status", ["DELETING", "FAILED", "CREATING"])
def test_a_cluster_in_any_status_is_present(sf, aws, status):
    aws.intercept = on(
        "DescribeCluster", Reply(body=json.dumps({"cluster": {"name": "blue", "status": status}}))
    )
    sf.scan(sf.write("terraform.tfstate", one_cluster()), code=0)


def test_endpoints_for_each_service_are_believed_when_sts_has_one_too(sf, aws):
    other = Aws()
    env = {
        "AWS_ENDPOINT_URL": None,
        "AWS_ENDPOINT_URL_STS": aws.url,
        "AWS_ENDPOINT_URL_EC2": other.url,
    }
    report = sf.scan(sf.write("stack.json", one_host()), env=env, code=2)
    assert f"{other.url} (AWS_ENDPOINT_URL_EC2)" in report.evidence
    other.close()
