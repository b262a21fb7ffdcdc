"""Kubeconfigs as people write them lead statefix where they lead kubectl, or stop both."""

import pytest
from support.fake_cluster import Cluster
from support.parents import Pulumi, add_object, add_parent, sample

HEAD = "current-context: c\ncontexts: [{name: c, context: {cluster: k}}]\n"
ONE = "clusters:\n- name: k\n  cluster:\n"
FILES = {
    "a repeated key": HEAD + ONE + "    server: ONE\n    server: TWO\n",
    "a repeated section": HEAD + ONE + "    server: ONE\n" + ONE + "    server: TWO\n",
    "a repeated name": HEAD + ONE + "    server: ONE\n- {name: k, cluster: {server: 'TWO'}}\n",
    "two documents": HEAD + ONE + "    server: ONE\n---\n" + HEAD + ONE + "    server: TWO\n",
    "a broken second document": HEAD + ONE + "    server: TWO\n---\n{[ :\n",
    "an empty first document": "---\n---\n" + HEAD + ONE + "    server: ONE\n",
    "a key below a merge": "x: &x {server: 'ONE'}\n" + HEAD + ONE + "    <<: *x\n    server: TWO\n",
    "a key above a merge": "x: &x {server: 'ONE'}\n" + HEAD + ONE + "    server: TWO\n    <<: *x\n",
    "two merged": "x: [&x {server: 'ONE'}, &y {server: 'TWO'}]\n" + HEAD + ONE + "    <<: [*x, *y]",
    "a quoted merge": "x: &x {server: 'ONE'}\n" + HEAD + ONE + "    server: TWO\n    '<<': *x\n",
    "a merge of text": HEAD + ONE + "    server: ONE\n    <<: text\n",
    "a reused anchor": "x: [&x {server: 'ONE'}, &x {server: 'TWO'}]\n" + HEAD + ONE + "    *x\n",
    "nulls": HEAD + "users: Null\npreferences:\n" + ONE + "    server: ONE\n    proxy-url: NULL\n",
    "a mark and CRLF": "\ufeff" + (HEAD + ONE + "    server: TWO\n").replace("\n", "\r\n"),
}


@pytest.fixture
def server_by_kubectl(running_lab):
    def run(paths):
        view = ["config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}"]
        return running_lab.run("kubectl", *view, env={"KUBECONFIG": str(paths)}, check=False).stdout

    return run


@pytest.fixture
def servers():
    both = Cluster(), Cluster()
    yield both
    for server in both:
        server.close()


def server_by_statefix(sf, servers, paths):
    sf("baseline", "--format", "json", env={"KUBECONFIG": paths})
    return "".join(server.url for server in servers if server.requests)


@pytest.mark.parametrize("name", FILES)
def test_the_users_own_file(sf, servers, server_by_kubectl, name):
    text = FILES[name].replace("ONE", servers[0].url).replace("TWO", servers[1].url)
    path = sf.write("config", text)
    assert server_by_statefix(sf, servers, path) == server_by_kubectl(path)


@pytest.mark.parametrize("other", [b"{[", b"", b"null", "kind: Config\n".encode("utf-16"), None])
def test_a_second_file_in_the_list(sf, servers, server_by_kubectl, other):
    first = sf.write("first", HEAD + ONE + f"    server: {servers[0].url}\n")
    paths = f"{first}:{'missing' if other is None else sf.write('second', other)}"
    expected = server_by_kubectl(paths)
    assert bool(expected) == (other != b"{[")
    assert server_by_statefix(sf, servers, paths) == expected


@pytest.mark.parametrize("name", FILES)
def test_a_kubeconfig_inside_a_state(sf, world, server_by_kubectl, name):
    builder, gone, live = Pulumi(), sample("aws-eks-cluster", 1), sample("aws-eks-cluster", 2)
    add_parent(builder, gone, "gone")
    add_parent(builder, live, "live")
    world["aws"].put(live)
    text = FILES[name].replace("ONE", f"https://{gone.host}").replace("TWO", f"https://{live.host}")
    provider = builder.provider("kubernetes", "via", {"kubeconfig": text})
    inside = add_object(builder, "settings", namespace="app", through=provider)
    leads_there = server_by_kubectl(sf.write("config", text)) == f"https://{gone.host}"
    assert (inside in world.scan(builder).remove) == leads_there
