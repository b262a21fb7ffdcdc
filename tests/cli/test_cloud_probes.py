"""The traps of each cloud: answers that look like a deletion, and are not."""

from types import SimpleNamespace

import pytest
from aws_standin import Reply
from support.clouds import TOKEN, World, coded_error, google_error, parts, reply
from support.parents import SUBSCRIPTION, Pulumi, Sample, Terraform, add_parent, group_id, sample
from support.states import LATER, SIGNATURE, State, arn

ROLE = ("postgresql_role", "postgresql:index/role:Role")


def with_role(builder, parent):
    """Adds a database server and a role in it. Returns their names."""
    server = add_parent(builder, parent, "server")
    through = builder.provider("postgresql", "via", {"host": parent.host}, server)
    return server, builder.add(ROLE[builder.column], "reader", {}, through=through)


def scan_linked(world, kind, **keywords):
    """Scans one parent that holds something. Returns its verdict, and the evidence."""
    builder = Terraform()
    name = add_parent(builder, sample(kind, 1), "parent")
    child = builder.add("vault_mount", "child", {})
    report = world.scan(builder, "--link", f"{child}={name}", **keywords)
    return report.verdicts[name], report.evidence


def install(sf, program, script):
    """Puts a program of that name first in PATH."""
    sf.write(f"bin/{program}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    sf.env["PATH"] = f"{sf.directory / 'bin'}:{sf.env['PATH']}"


@pytest.mark.parametrize("kind", ["aws-rds-instance", "aws-rds-cluster"])
class TestRds:
    def test_a_renamed_one_is_present(self, world, builder, kind):
        server, _ = with_role(builder, sample(kind, 1))
        renamed = sample(kind, 1)
        renamed.key += "-old"
        world[kind].put(renamed)
        report = world.prune(builder, code=0)
        assert report.verdicts == {server: "present"} and "renamed to" in report.evidence

    def test_one_that_was_renamed_is_present_though_another_took_its_name(
        self, world, builder, kind
    ):
        server, _ = with_role(builder, sample(kind, 1))
        renamed = sample(kind, 1)
        renamed.key += "-old"
        world[kind].page_size = 1
        world[kind].put(sample(kind, 1), successor=True)
        world[kind].put(renamed)
        assert world.prune(builder, code=0).verdicts == {server: "present"}

    def test_a_restored_one_leaves_its_roles_undecided(self, world, builder, kind):
        server, role = with_role(builder, sample(kind, 1))
        world[kind].put(sample(kind, 1), successor=True)
        report = world.prune(builder, code=2)
        assert (report.verdicts, report.remove, report.undecided) == (
            {server: "replaced"},
            set(),
            {role},
        )

    @pytest.mark.parametrize(
        "now, removed, undecided",
        [
            ("unchanged", {"reader"}, set()),
            ("sealed", set(), {"reader"}),
            ("elsewhere", set(), set()),
            ("a successor", set(), set()),
        ],
    )
    def test_an_older_state_does_not_condemn_roles_that_a_restore_carried_off(
        self, world, sf, kind, now, removed, undecided
    ):
        builder, successor = Pulumi(), sample(kind, 2)
        server, _ = with_role(builder, sample(kind, 1))
        older = sf.write("older.json", builder)
        builder.stack.refresh_away(builder.entries[server])
        provider = next(
            entry for entry in builder.stack.resources if entry["urn"].endswith("::via")
        )
        if now != "unchanged":
            host = {**SIGNATURE, "ciphertext": "v1:a:b"} if now == "sealed" else successor.host
            provider["inputs"] = provider["outputs"] = {"host": host}
        if now == "a successor":
            entry = builder.entries[add_parent(builder, successor, "server")]
            entry["created"] = entry["modified"] = LATER
            builder.stack.resources.insert(1, builder.stack.resources.pop())
            del entry["provider"]
            provider["propertyDependencies"] = {"host": [entry["urn"]]}
        world[kind].put(successor)
        report = world.scan(builder, "--previous", older)
        assert (report.remove - {"via"}, report.undecided) == (removed, undecided)

    def test_a_name_alone_cannot_show_it_gone(self, world, builder, kind):
        parent = sample(kind, 1)
        parent.attributes = {"arn": parent.key, "endpoint": parent.host}
        with_role(builder, parent)
        world[kind].put(sample(kind, 2))
        assert "may have been renamed" in world.prune(builder, code=3).evidence

    def test_an_unfinished_listing_proves_nothing(self, world, kind):
        aws = world[kind]
        aws.page_size = 1
        aws.put(sample(kind, 2))
        aws.put(sample(kind, 1))
        aws.intercept = lambda request: aws.denied if "Marker" in request.form else None
        verdict, evidence = scan_linked(world, kind)
        assert verdict == "unknown" and "unfinished" in evidence

    def test_two_states_with_one_arn_get_their_own_answers(self, world, sf, kind):
        old, new = sample(kind, 1), sample(kind, 1)
        new.attributes = {
            **old.attributes,
            **{name: "another" for name in old.attributes if "resource_id" in name},
        }
        paths = []
        for number, parent in enumerate((old, new)):
            builder = Terraform()
            with_role(builder, parent)
            paths.append(sf.write(f"{number}.tfstate", builder))
        world[kind].put(Sample(kind, (), new.key + "-renamed", {}, unique="another"))
        states = sf.json("scan", *paths)["states"]
        assert [state["parents"][0]["verdict"] for state in states] == ["gone", "present"]


@pytest.mark.parametrize("kind", ["aws-bucket", "aws-hosted-zone"])
@pytest.mark.parametrize(
    "neighbours, identity, verdict",
    [
        ([], None, "unknown"),
        ([], "123456789012", "gone"),
        (["123456789012"], "999999999999", "unknown"),
        (["123456789012", "999999999999"], None, "unknown"),
    ],
)
def test_an_arn_without_an_account_needs_one_from_elsewhere(
    world, kind, neighbours, identity, verdict
):
    builder, parent = Terraform(), sample(kind, 1)
    recorded = {"identity": {"account_id": identity}} if identity else {}
    name = builder.state.add(f"{parent.types[0]}.parent", parent.attributes, **recorded)
    for account in neighbours:
        builder.add("aws_sns_topic", f"t{account}", {"arn": arn("sns", "t", account=account)})
    builder.state.add("aws_sns_topic.elsewhere", {"arn": arn("sns", "t")}, alias="other")
    builder.state.add("data.aws_sns_topic.read", {"arn": arn("sns", "t")})
    child = builder.add("vault_mount", "child", {})
    world[kind].put(sample(kind, 2))
    assert world.scan(builder, "--link", f"{child}={name}").verdicts == {name: verdict}


@pytest.mark.parametrize(
    "kind, attribute, type, calls",
    [
        ("aws-vpc", "vpc_id", "aws_network_acl", 2),
        ("aws-ecs-cluster", "cluster", "aws_ecs_service", 3),
        ("aws-target-group", "target_group_arn", "aws_lb_target_group_attachment", 1),
    ],
)
def test_aws_calls_are_batched(world, kind, attribute, type, calls):
    builder = Terraform()
    for number in range(250):
        parent = sample(kind, number)
        add_parent(builder, parent, f"p{number}")
        builder.add(type, f"c{number}", {attribute: parent.key})
        world[kind].put(parent)
    assert set(world.scan(builder, code=0).verdicts.values()) == {"present"}
    assert len(world[kind].requests) == 1 + calls


def test_a_namesake_in_another_region_is_not_its_container(world, builder):
    lost = add_parent(builder, sample("aws-lambda-function", 1), "lost")
    type = ("aws_lambda_alias", "aws:lambda/alias:Alias")[builder.column]
    here = builder.add(type, "here", {"function_name": "app1", "region": "us-east-1"})
    builder.add(type, "there", {"function_name": "app1", "region": "eu-west-1"})
    world["aws"].put(sample("aws-lambda-function", 2))
    assert world.prune(builder).remove == {lost, here}


def test_a_subnet_that_is_found_alive_outranks_its_missing_vpc(world):
    builder, subnet = Terraform(), sample("aws-subnet", 1)
    add_parent(builder, sample("aws-vpc", 1), "lost")
    name = builder.add(
        "aws_subnet", "alive", {**subnet.attributes, "vpc_id": sample("aws-vpc", 1).key}
    )
    world["aws"].put(subnet)
    assert name in world.prune(builder).survives


class TestGcp:
    def test_a_renamed_instance_is_present(self, world):
        renamed = sample("gcp-instance", 1)
        renamed.key += "-renamed"
        world["gcp"].put(renamed)
        assert scan_linked(world, "gcp-instance")[0] == "present"

    @pytest.mark.parametrize("listed, verdict", [(1, "unknown"), (3, "gone")])
    def test_a_refusal_by_cloud_sql_is_settled_by_a_whole_listing(self, world, listed, verdict):
        gcp = world["gcp"]
        gcp.page_size = 1
        gcp.put(sample("gcp-sql-instance", 2))
        gcp.put(sample("gcp-sql-instance", listed))
        gcp.intercept = lambda request: (
            google_error(403, "notAuthorized") if request.path.endswith("/app1") else None
        )
        assert scan_linked(world, "gcp-sql-instance")[0] == verdict

    @pytest.mark.parametrize(
        "kind, listing",
        [
            ("gcp-gke-cluster", {"missingZones": ["us-east1-b"]}),
            ("gcp-gke-cluster", {"clusters": [{}]}),
            ("gcp-sql-instance", {"warnings": [{"code": "REGION_UNREACHABLE"}]}),
        ],
    )
    def test_a_listing_with_gaps_proves_nothing(self, world, kind, listing):
        world["gcp"].intercept = lambda request: None if "app1" in request.path else reply(listing)
        assert scan_linked(world, kind)[0] == "unknown"

    def test_a_cluster_newer_than_its_entry_is_replaced_but_removes_nothing(self, world):
        builder = Pulumi()
        parent = sample("gcp-gke-cluster", 1)
        name = add_parent(builder, parent, "cluster")
        through = builder.provider("kubernetes", "via", {"kubeconfig": "~/config"}, name)
        inside = builder.add("kubernetes:core/v1:Secret", "inside", {}, through=through)
        world["gcp"].put(parent)
        assert world.scan(builder, code=0).verdicts == {name: "present"}
        world["gcp"].put(parent, successor=True)
        report = world.scan(builder)
        assert (report.verdicts, report.remove, report.undecided) == (
            {name: "replaced"},
            set(),
            {inside},
        )

    def test_the_token_comes_from_gcloud(self, world, sf):
        world["gcp"].put(sample("gcp-instance", 1))
        del sf.env["GOOGLE_OAUTH_ACCESS_TOKEN"]
        install(sf, "gcloud", f'[ "$*" = "auth print-access-token" ] && echo {TOKEN}')
        assert scan_linked(world, "gcp-instance")[0] == "present"
        install(sf, "gcloud", "echo please log in >&2; exit 1")
        assert "please log in" in scan_linked(world, "gcp-instance")[1]


class TestAzure:
    def test_contents_are_found_by_whole_segments_in_any_case(self, world, builder):
        group = add_parent(builder, sample("azure-resource-group", 1), "group")
        type = ("azurerm_public_ip", "azure-native:network:PublicIPAddress")[builder.column]
        path = "/providers/Microsoft.Network/publicIPAddresses/a"
        inside = builder.add(type, "inside", {"id": (group_id("app1") + path).upper()})
        builder.add(type, "longer", {"id": group_id("app10") + path}, [group])
        pair = builder.add(
            type, "pair", {"id": f"{group_id('app1')}{path}|{group_id('b')}{path}"}, [group]
        )
        definition = ("azurerm_role_definition", "azure-native:authorization:RoleDefinition")
        builder.add(
            definition[builder.column],
            "role",
            {"id": f"{group_id('app1')}/providers/Microsoft.Authorization/roleDefinitions/a"},
        )
        azure = world["azure"]
        assert world.prune(builder, code=0).remove == {group, inside, pair}
        assert not any("app10" in request.path for request in azure.requests)

    def test_an_entry_with_its_containers_own_id_goes_with_it(self, world):
        builder, account = Terraform(), sample("azure-storage-account", 1)
        rules = builder.add("azurerm_storage_account_network_rules", "rules", {"id": account.key})
        name = add_parent(builder, account, "account")
        world["azure"].put(sample("azure-storage-account", 2))
        assert world.prune(builder).remove == {name, rules}

    def test_what_was_moved_out_of_a_deleted_group_keeps_its_contents(self, world, builder):
        parent, moved = sample("azure-postgresql-server", 1), sample("azure-postgresql-server", 1)
        server, _ = with_role(builder, parent)
        builder.add(
            sample("azure-resource-group", 1).types[builder.column],
            "group",
            {"id": group_id("shared")},
        )
        moved.key = moved.key.replace("/shared/", "/elsewhere/")
        world["azure"].page_size = 1
        world["azure"].put(sample("azure-postgresql-server", 2))
        world["azure"].put(moved)
        report = world.prune(builder)
        assert (report.remove, report.undecided) == (set(), {server})
        assert "may have been moved" in report.evidence

    def test_another_machine_of_that_name_is_not_the_moved_one(self, world):
        namesake = sample("azure-virtual-machine", 1)
        namesake.key = namesake.key.replace("/shared/", "/elsewhere/")
        world["azure"].put(namesake, successor=True)
        assert scan_linked(world, "azure-virtual-machine")[0] == "gone"

    def test_a_native_cluster_is_replaced_by_its_uid(self, world):
        builder, parent = Pulumi(), sample("azure-aks-cluster", 1)
        parent.unique = "0123abcd"
        type = "azure-native:containerservice/v20240101:ManagedCluster"
        name = builder.add(type, "cluster", {"id": parent.key, "resourceUID": parent.unique})
        through = builder.provider("kubernetes", "via", {"kubeconfig": "~/config"}, name)
        builder.add("kubernetes:core/v1:Secret", "inside", {}, through=through)
        world["azure"].put(parent, successor=True)
        assert world.scan(builder).verdicts == {name: "replaced"}

    @pytest.mark.parametrize("code", ["SubscriptionNotFound", "InvalidResourceType", "NotFound"])
    def test_other_codes_that_come_with_404_are_not_absence(self, world, code):
        world["azure"].intercept = lambda request: (
            coded_error(404, code) if "app1" in request.path else None
        )
        assert scan_linked(world, "azure-aks-cluster")[0] == "unknown"

    def test_a_disabled_subscription_proves_nothing(self, world):
        world["azure"].state = "Disabled"
        assert scan_linked(world, "azure-resource-group")[0] == "unknown"

    def test_any_id_can_be_linked_to(self, world):
        builder = Terraform()
        child = builder.add("vault_mount", "child", {})
        world["azure"].put(sample("azure-resource", 2))
        for number, removed in ((1, {child}), (2, set())):
            link = f"{child}={sample('azure-resource', number).key}"
            assert world.scan(builder, "--link", link).remove == removed

    @pytest.mark.parametrize("id", ["/subscriptions/--debug/resourceGroups/a", group_id("..")])
    def test_a_malformed_id_is_never_sent(self, world, id):
        builder = Terraform()
        builder.add("azurerm_resource_group", "group", {"id": id})
        builder.add("azurerm_public_ip", "ip", {"id": f"{id}/providers/a/b/c"})
        azure = world["azure"]
        assert "well-formed" in world.scan(builder, code=0).evidence and not azure.requests

    def test_the_token_comes_from_az(self, world, sf):
        world["azure"].put(sample("azure-key-vault", 1))
        del sf.env["ARM_ACCESS_TOKEN"]
        install(sf, "az", f'[ "$2 $4" = "get-access-token {SUBSCRIPTION}" ] && echo {TOKEN}')
        assert scan_linked(world, "azure-key-vault")[0] == "present"

    @pytest.mark.parametrize(
        "variable, parameter",
        [
            ("ARM_CLIENT_SECRET", "client_secret"),
            ("ARM_OIDC_TOKEN", "client_assertion"),
            ("AZURE_FEDERATED_TOKEN_FILE", "client_assertion"),
        ],
    )
    def test_a_service_principal_signs_in(self, world, sf, variable, parameter):
        azure = world["azure"]
        azure.put(sample("azure-key-vault", 1))
        value = sf.write("assertion", "s&cret\n") if variable.endswith("FILE") else "s&cret"
        env = {
            "ARM_ACCESS_TOKEN": None,
            "ARM_CLIENT_ID": "c",
            "AZURE_TENANT_ID": "t",
            variable: value,
        }
        assert scan_linked(world, "azure-key-vault", env=env)[0] == "present"
        assert parts(azure.requests[0])[0] == "/t/oauth2/v2.0/token"
        assert azure.requests[0].form[parameter] == "s&cret"


@pytest.mark.parametrize("kind", ["hetzner-server", "digitalocean-droplet"])
class TestTokenClouds:
    def test_a_lone_server_cannot_be_shown_gone(self, world, kind):
        world[kind].put(sample(kind, 2))
        verdict, evidence = scan_linked(world, kind)
        assert verdict == "unknown" and "another project's" in evidence

    def test_a_sibling_under_another_provider_proves_nothing(self, world, kind):
        builder, sibling = Terraform(), sample(kind, 2)
        name = add_parent(builder, sample(kind, 1), "lost")
        builder.add("docker_container", "web", {}, [name])
        builder.state.add(f"{sibling.types[0]}.other", sibling.attributes, alias="other")
        world[kind].put(sibling)
        assert world.scan(builder, code=3).verdicts == {name: "unknown"}

    def test_an_older_state_remembers_the_siblings_too(self, world, sf, kind):
        builder, lost = Pulumi(), sample(kind, 1)
        add_parent(builder, sample(kind, 2), "sibling")
        entry = builder.entries[add_parent(builder, lost, "lost")]
        builder.stack.command("setup", lost.host, [entry])
        older = sf.write("older.json", builder)
        builder.stack.refresh_away(entry)
        world[kind].put(sample(kind, 2))
        assert world.scan(builder, "--previous", older).remove == {"setup"}


@pytest.mark.parametrize(
    "kind", ["gcp-instance", "azure-resource-group", "hetzner-server", "digitalocean-droplet"]
)
class TestEveryBearerToken:
    def test_it_is_never_shown(self, world, sf, kind):
        builder = Terraform()
        name = add_parent(builder, sample(kind, 1), "parent")
        child = builder.add("vault_mount", "child", {})
        world[kind].intercept = lambda request: reply(
            {"error": {"code": f"bad {TOKEN}", "message": TOKEN}}, 401
        )
        result = sf("scan", world.write(builder), "--link", f"{child}={name}", "--verbose", code=3)
        assert TOKEN not in result.stdout + result.stderr

    def test_a_redirect_is_not_followed(self, world, kind):
        server = world[kind]
        server.intercept = lambda request: Reply(302, "", {"Location": f"{server.url}/elsewhere"})
        assert scan_linked(world, kind)[0] == "unknown"
        assert len(server.requests) == 1

    def test_a_retry_after_beyond_the_timeout_is_not_defied(self, world, kind):
        server = world[kind]
        server.intercept = lambda request: Reply(429, "", {"Retry-After": "3600"})
        assert scan_linked(world, kind)[0] == "unknown"
        assert len(server.requests) == 1


@pytest.mark.parametrize("moved", [False, True])
def test_what_was_moved_out_of_a_deleted_azure_group_stays(sf, moved):
    groups = f"/subscriptions/{SUBSCRIPTION}/resourceGroups"
    path = "providers/Microsoft.Compute/disks/data"
    state = State()
    state.add("azurerm_resource_group.old", {"id": f"{groups}/old"})
    state.add("azurerm_managed_disk.data", {"id": f"{groups}/old/{path}"})
    with World(sf) as world:
        azure = world["azure"]
        if moved:
            azure.put(
                SimpleNamespace(kind="azure-resource", key=f"{groups}/new/{path}", unique="1")
            )
        assert ("azurerm_managed_disk.data" in world.scan(state).remove) != moved


@pytest.mark.parametrize("kind", ["gcp-gke-cluster", "gcp-sql-instance", "azure-aks-cluster"])
def test_one_made_again_under_its_name_is_dated_by_the_service(world, kind):
    builder = Pulumi()
    name = add_parent(builder, sample(kind, 1), "parent")
    link = ("--link", f"{builder.add('vault:index/mount:Mount', 'child', {})}={name}")
    world[kind].put(sample(kind, 1))
    assert world.scan(builder, *link).verdicts[name] == "present"
    world[kind].put(sample(kind, 1), successor=True)
    report = world.scan(builder, *link)
    assert report.verdicts[name] == "replaced" and LATER in report.evidence
