"""A stand-in for `terraform plan -json` and `pulumi refresh --preview-only --json`.

The events have the shapes that tests/real/test_ask_provider.py meets in the real tools. The program
in PATH only passes its arguments to this server, and prints the reply.
"""

import json
import sys

from aws_standin import Reply, Server

SECRET = "hunter2-in-a-diagnostic"
CLIENT = """#!{python} -S
import http.client, json, os, sys
server = http.client.HTTPConnection("127.0.0.1", {port})
server.request("POST", "/", json.dumps([sys.argv[1:], dict(os.environ)]))
reply = server.getresponse()
print(reply.read().decode(), flush=True)
if reply.getheader("Then") == "hang":
    import time
    time.sleep(60)
print("{secret}", file=sys.stderr)
sys.exit(reply.status != 200)
"""


class Refresher(Server):
    """`entries` is the tool's state, by address. The other members say what became of each."""

    def __init__(self, sf, builder):
        super().__init__()
        self.sf, self.builder = sf, builder
        self.deleted, self.failing, self.hanging, self.due = set(), set(), set(), set()
        self.changed = {}  # new values, by name
        self.lost = False  # the credentials are another account's
        self.runs = []
        port = self.url.rpartition(":")[2]
        client = CLIENT.format(python=sys.executable, port=port, secret=SECRET)
        sf.write(f"bin/{builder.name}", client).chmod(0o755)
        sf.env["PATH"] = str(sf.directory / "bin")

    def write(self, files=""):
        """Writes the project, and returns the file that holds its state."""
        if self.builder.name == "terraform":
            self.sf.write("main.tf", files)
            return self.sf.write("terraform.tfstate", self.builder)
        self.sf.write("Pulumi.yaml", "name: shop\nruntime: yaml\n")
        self.sf.env["PULUMI_STACK"] = "dev"
        return self.sf.write(".pulumi/stacks/shop/dev.json", self.builder.stack.checkpoint())

    def is_preliminary(self, request):
        return json.loads(request.body)[0][0] == "whoami"

    def answer(self, request):
        arguments, environment = json.loads(request.body)
        if arguments[0] == "whoami":
            return Reply(200, json.dumps({"url": f"file://{self.sf.directory}"}))
        if arguments[0] == "show":
            drift = [
                {"address": name, "change": {"after": {**self.attributes(name), **values}}}
                for name, values in self.changed.items()
            ]
            return Reply(200, json.dumps({"resource_drift": drift}))
        targets = [word.partition("=")[2] for word in arguments if "-target=" in word]
        self.runs.append((arguments, environment))
        for word in arguments:
            if word.startswith("-out="):
                self.sf.write(word.removeprefix("-out="), "a plan")
        events = list(getattr(self, self.builder.name)(targets))
        hangs = self.hanging & {target.rpartition("::")[2] for target in targets}
        return Reply(
            500 if any("diagnostic" in key for event in events for key in event) else 200,
            "\n".join(map(json.dumps, events)),
            {"Then": "hang"} if hangs else {},
        )

    def attributes(self, address):
        return self.builder.state.resources[None, address]["instances"][0]["attributes"]

    def terraform(self, targets):
        at_the_end = []
        for name in targets:
            resource, id = {"addr": name}, {"id_value": self.attributes(name)["id"]}
            gone = self.lost or name in self.deleted
            yield {"type": "refresh_start", "hook": {"resource": resource, **id}}
            if name in self.failing:
                error = {"severity": "error", "summary": SECRET, "address": name}
                at_the_end.append({"type": "diagnostic", "diagnostic": error})
            if name in self.failing | self.hanging:
                continue
            left = {} if gone else id
            yield {"type": "refresh_complete", "hook": {"resource": resource, **left}}
            if gone or name in self.changed:
                change = {"resource": resource, "action": "delete" if gone else "update"}
                at_the_end.append({"type": "resource_drift", "change": change})
            if name in self.due:
                change = {"resource": resource, "action": "replace"}
                at_the_end.append({"type": "planned_change", "change": change})
        if not self.hanging & set(targets):
            yield from [*at_the_end, {"type": "change_summary", "changes": {}}]

    def pulumi(self, targets):
        for urn in targets:
            name = urn.rpartition("::")[2]
            old = self.builder.entries[name]
            new = {**old, "outputs": {**old.get("outputs", {}), **self.changed.get(name, {})}}
            step = {"urn": urn, "op": "refresh", "old": old, "new": old}
            yield {"resourcePreEvent": {"metadata": step}}
            if name in self.failing:
                yield {"diagnosticEvent": {"urn": urn, "severity": "error", "message": SECRET}}
            elif self.lost or name in self.deleted:
                yield {"resOutputsEvent": {"metadata": {**step, "op": "delete", "new": None}}}
            elif name not in self.hanging:
                yield {"resOutputsEvent": {"metadata": {**step, "op": "same", "new": new}}}
