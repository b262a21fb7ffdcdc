"""What the tests of sweep share."""

from datetime import datetime, timezone

DELETE = ("--delete", "--yes")


def just_now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


class Sweep:
    """Runs a sweep, and holds its JSON report."""

    def __init__(self, sf, *args, **keywords):
        self.document = sf.json("sweep", *args, **keywords)
        self.rows = {row["name"]: row for row in self.document["leftovers"]}
        self.fates = {name: row["fate"] for name, row in self.rows.items()}
        self.results = {name: row["result"] for name, row in self.rows.items() if row["result"]}
        self.problems = "\n".join(area["problem"] or "" for area in self.document["areas"])

    def __getitem__(self, name):
        return self.rows[name]


def at_look(server, count, is_look, change):
    """Calls change() just before the server answers the count-th request that is_look() picks."""
    seen = []

    def intercept(request):
        if is_look(request):
            seen.append(request)
            if len(seen) == count:
                change()

    server.intercept = intercept
