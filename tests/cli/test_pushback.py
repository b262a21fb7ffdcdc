"""Services that throttle or fall silent, dead proxies and wrong clocks."""

import email.utils
import json
import time

import pytest
from aws_standin import RateLimit, Reply, query_error
from support.network import CLOSED, Proxy
from support.parents import Terraform, add_parent, sample


def many(world, kind, count, live):
    """A state of parents that each hold something, of which the first `live` exist."""
    builder = Terraform()
    for number in range(count):
        parent = sample(kind, number)
        add_parent(builder, parent, f"p{number}")
        if number < live:
            world[kind].put(parent)
        if kind == "aws-hosted-zone":
            builder.add("aws_route53_record", f"c{number}", {"zone_id": parent.key})
        else:
            builder.add("aws_eks_access_entry", f"c{number}", {"cluster_name": parent.key})
    return builder


def tally(report):
    verdicts = list(report.verdicts.values())
    return {verdict: verdicts.count(verdict) for verdict in verdicts}


def zone_calls(aws):
    paths = [request.path for request in aws.requests if request.scope[3] == "route53"]
    return sum("?" in path for path in paths), sum("?" not in path for path in paths)


def test_zones_are_listed_and_only_the_missing_are_asked_for(world):
    builder, aws = many(world, "aws-hosted-zone", 30, 28), world["aws"]
    aws.page_size = 20
    report = world.scan(builder)
    assert tally(report) == {"present": 28, "gone": 2} and zone_calls(aws) == (2, 2)
    assert report.evidence.count("NoSuchHostedZone, twice") == 2


@pytest.mark.parametrize(
    "listing",
    [
        query_error(403, "AccessDenied"),
        Reply(body="<R><HostedZones/><IsTruncated>false</IsTruncated></R>"),
        Reply(body="<R><HostedZones/><IsTruncated>true</IsTruncated></R>"),
    ],
    ids=["denied", "stale", "cut short"],
)
def test_a_listing_alone_never_shows_a_zone_gone(world, listing):
    builder, aws = many(world, "aws-hosted-zone", 8, 7), world["aws"]
    aws.intercept = lambda request: listing if "?" in request.path else None
    assert tally(world.scan(builder)) == {"present": 7, "gone": 1}


def test_a_limit_that_is_not_known_is_found_by_slowing_down(world):
    builder, aws = many(world, "aws-eks-cluster", 80, 75), world["aws"]
    limit = RateLimit(200, burst=4)
    aws.intercept = lambda request: request.scope[3] == "eks" and limit(request)
    report = world.scan(builder, env={"STATEFIX_RECHECK_DELAY": "100ms"})
    assert tally(report) == {"present": 75, "gone": 5}


def test_a_service_that_only_throttles_is_given_up_on(world):
    builder, aws = many(world, "aws-eks-cluster", 150, 150), world["aws"]
    aws.intercept = lambda request: request.scope[3] == "eks" and aws.throttled
    report = world.scan(builder, "--timeout", "300ms", env={"STATEFIX_RECHECK_DELAY": "50ms"})
    assert tally(report) == {"unknown": 150} and "keeps throttling" in report.evidence


def test_a_silent_service_is_not_asked_for_long(world):
    builder, aws = many(world, "aws-eks-cluster", 100, 100), world["aws"]
    aws.intercept = lambda request: request.scope[3] == "eks" and Reply(hang=True)
    report = world.scan(builder, "--timeout", "500ms")
    assert tally(report) == {"unknown": 100} and "before it timed out" in report.evidence
    assert len(aws.requests) < 40


def test_a_few_requests_that_hang_do_not_stop_the_rest(world):
    builder, aws = many(world, "aws-eks-cluster", 8, 6), world["aws"]
    slow = [f"/clusters/app{number}" for number in range(4)]
    aws.intercept = lambda request: request.path in slow and Reply(hang=True)
    report = world.scan(builder, "--timeout", "500ms")
    assert tally(report) == {"unknown": 4, "present": 2, "gone": 2}


@pytest.mark.parametrize(
    "offset, said", [(-3630, "60m ahead of"), (1230, "20m behind"), (60, None)]
)
def test_a_wrong_clock_is_named(world, offset, said):
    builder, refusal = many(world, "aws-eks-cluster", 1, 1), query_error(403, "RequestExpired")
    refusal.headers["Date"] = email.utils.formatdate(time.time() + offset, usegmt=True)
    world["aws"].intercept = lambda request: refusal
    evidence = world.scan(builder).evidence
    assert f"clock is {said} the server's" in evidence if said else "clock" not in evidence


@pytest.mark.parametrize(
    "proxy, said",
    [
        (f"http://me:hunter2@{CLOSED}", f"the proxy {CLOSED} is down"),
        (f"socks5://me:hunter2@{CLOSED}", f"the proxy {CLOSED} is down"),
        (f"http://me:hunter2/#x@{CLOSED}", "percent-encode"),
        (f"me:hunter2 x@{CLOSED}", "percent-encode"),
        (f"gopher://me:hunter2@{CLOSED}", "not a URL that can be used"),
    ],
)
def test_a_dead_proxy_is_named_without_its_password(sf, world, proxy, said):
    state = world.write(many(world, "aws-eks-cluster", 1, 1))
    result = sf("scan", state, "--verbose", "--format", "json", env={"http_proxy": proxy})
    assert said in json.loads(result.stdout)["states"][0]["parents"][0]["evidence"]
    assert "hunter2" not in result.stdout + result.stderr


def test_a_proxy_that_is_set_aside_is_not_blamed(world):
    builder = many(world, "aws-eks-cluster", 1, 1)
    env = {"http_proxy": "http://127.0.0.1:2", "no_proxy": "127.0.0.1"}
    assert tally(world.scan(builder, env=env)) == {"present": 1}
    evidence = world.scan(builder, env={**env, "AWS_ENDPOINT_URL": f"http://{CLOSED}"}).evidence
    assert "refused" in evidence and "proxy" not in evidence


def test_a_proxy_that_wants_credentials_says_so(world):
    builder = many(world, "aws-eks-cluster", 1, 1)
    with Proxy(refusal=407) as proxy:
        env = {"HTTPS_PROXY": proxy.address, "AWS_ENDPOINT_URL": f"https://{CLOSED}"}
        assert "refused the connection with HTTP 407" in world.scan(builder, env=env).evidence
