"""A loopback stand-in for the few AWS calls that the demo and the tests need."""

from __future__ import annotations

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Callable
from urllib.parse import parse_qsl, unquote


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    body: str

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body))

    @property
    def scope(self) -> list[str]:
        """Key id, date, region and service, from the signature."""
        credential = self.headers.get("authorization", "").partition("Credential=")[2]
        return (credential.split("/") + [""] * 4)[:4]

    @property
    def action(self) -> str:
        is_eks = self.path.startswith("/clusters/")
        return "DescribeCluster" if is_eks else self.form.get("Action", "")


@dataclass
class Reply:
    status: int = 200
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    cut_off: bool = False  # promise more bytes than are sent
    hang: bool = False


class Server:
    """Serves on a free loopback port, from `intercept` if that gives a reply, else `answer`."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.intercept: Callable[[Request], Reply | None] = lambda request: None
        self.closing = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(self.command, self.path, headers, body)
                server.requests.append(request)
                reply = server.intercept(request) or server.answer(request)
                self.close_connection = reply.cut_off or reply.hang
                if reply.hang:
                    server.closing.wait(60)
                    return
                data = reply.body.encode()
                self.send_response_only(reply.status)
                self.send_header("Content-Length", str(len(data) + 100 * reply.cut_off))
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, format: str, *args: object) -> None:
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, request: object, client_address: object) -> None:
                """Clients hang up on purpose, when they time out or are killed."""

        self.listener = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.listener.server_address[1]}"
        threading.Thread(target=self.listener.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request: Request) -> Reply:
        return Reply(404, "not found")

    def close(self) -> None:
        self.closing.set()
        self.listener.shutdown()
        self.listener.server_close()


def query_error(status: int, code: str) -> Reply:
    error = f"<Error><Code>{code}</Code><Message>refused</Message></Error>"
    return Reply(status, f"<Response><Errors>{error}</Errors></Response>")


class RateLimit:
    """A token bucket, for `intercept`: it refuses as AWS does, or lets the request through."""

    def __init__(self, per_second: float, burst: float) -> None:
        self.per_second, self.burst, self.tokens = per_second, burst, burst
        self.filled, self.refused = time.monotonic(), 0
        self.lock = threading.Lock()

    def __call__(self, request: Request) -> Reply | None:
        with self.lock:
            now = time.monotonic()
            self.tokens = min(self.burst, self.tokens + (now - self.filled) * self.per_second)
            self.filled = now
            if self.tokens < 1:
                self.refused += 1
                return query_error(400, "Throttling")
            self.tokens -= 1
            return None


class Aws(Server):
    """STS, EC2 instances and EKS clusters, in one region of one account."""

    def __init__(self) -> None:
        super().__init__()
        self.account = "123456789012"
        self.region = "us-east-1"
        self.instances: dict[str, str] = {}  # state, by id
        self.clusters: dict[str, object] = {}  # creation time, by name
        self.page_size = 1000

    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "AKIDSTANDIN",
            "AWS_SECRET_ACCESS_KEY": "stand-in",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def answer(self, request: Request) -> Reply:
        if request.action == "GetCallerIdentity":
            account = f"<Account>{self.account}</Account>"
            result = f"<GetCallerIdentityResult>{account}</GetCallerIdentityResult>"
            return Reply(body=f"<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>")
        if request.action == "DescribeInstances":
            return self.describe_instances(request)
        if request.action == "DescribeCluster":
            return self.describe_cluster(request)
        return query_error(400, "InvalidAction")

    def describe_instances(self, request: Request) -> Reply:
        form = request.form
        wanted = [value for name, value in form.items() if name.startswith("Filter.1.Value.")]
        if len(wanted) > 200:
            return query_error(400, "FilterLimitExceeded")
        found = [id for id in wanted if id in self.instances and request.scope[2] == self.region]
        start = int(form.get("NextToken", 0))
        end = start + self.page_size
        items = "".join(
            f"<item><instancesSet><item><instanceId>{id}</instanceId><instanceState>"
            f"<name>{self.instances[id]}</name></instanceState></item></instancesSet></item>"
            for id in found[start:end]
        )
        token = f"<nextToken>{end}</nextToken>" if end < len(found) else ""
        listing = f"<reservationSet>{items}</reservationSet>{token}"
        return Reply(body=f"<DescribeInstancesResponse>{listing}</DescribeInstancesResponse>")

    def describe_cluster(self, request: Request) -> Reply:
        name = unquote(request.path.removeprefix("/clusters/"))
        if name not in self.clusters or request.scope[2] != self.region:
            message = json.dumps({"message": f"No cluster found for name: {name}."})
            return Reply(404, message, {"x-amzn-ErrorType": "ResourceNotFoundException"})
        cluster = {"name": name, "status": "ACTIVE", "createdAt": self.clusters[name]}
        return Reply(body=json.dumps({"cluster": cluster}))
