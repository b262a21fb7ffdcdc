"""Properties of a prune, over seeded random states. SEEDS=2000 tries more of them."""

import os

import pytest
from aws_standin import Reply
from support.random_states import make_world, serve, without

SEEDS = range(int(os.environ.get("SEEDS", 60)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", ["pulumi", "terraform"])
def test_a_prune_does_what_the_model_says_and_nothing_else(sf, aws, format, seed):
    world = make_world(seed, format)
    path = sf.write("state.json", world.text)
    flags = (path, "--include-probable")

    aws.intercept = lambda request: None if request.action == "GetCallerIdentity" else Reply(403)
    assert not sf.prune(*flags).remove and path.read_text() == world.text

    serve(world, aws)
    report = sf.prune(*flags)
    assert report.code != 1 and report.remove == world.expected()
    if not report.remove:
        assert path.read_text() == world.text
        return
    pruned = without(world, report.remove)
    assert path.read_text() == pruned

    again = sf.prune(*flags)
    assert not again.remove and not again.state["integrity_faults"] and path.read_text() == pruned

    sf("rollback", "--yes", path, code=0)
    if format == "pulumi":
        assert path.read_text() == world.text
    else:
        serial = int(world.text.partition('"serial":')[2].partition(",")[0])
        assert path.read_text() == raised(world.text, serial)


def raised(text, serial):
    head, key, tail = text.partition('"serial":')
    return head + key + tail.replace(str(serial), str(serial + 2), 1)


@pytest.mark.parametrize("format", ["pulumi", "terraform"])
def test_the_worlds_are_varied_enough_to_mean_something(format):
    worlds = [make_world(seed, format) for seed in range(60)]
    assert 30 <= sum(bool(world.expected()) for world in worlds) < 60
