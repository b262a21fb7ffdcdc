"""YAML past the stated limits is refused where the limit is passed, not after reading it all."""

import pytest

DEEP = {
    "lists": "[" * 50000,
    "mappings": "{a: " * 50000,
    "blocks": "- " * 50000,
    "an alias of itself": "exclude: &a [*a]",
}


@pytest.mark.parametrize("name", DEEP)
def test_deep_yaml_is_refused(sf, name):
    # None is closed, so a reader that went on to the end would complain of that instead.
    path = sf.write("deep.yaml", DEEP[name] + "\n}" * (name != "an alias of itself"))
    assert "64 levels" in sf.error("baseline", "--format", "json", env={"KUBECONFIG": path})


@pytest.mark.parametrize(
    "text, cause",
    [
        ("timeout: 1s\ntimeout: 2s\n", "given twice"),
        ("timeout: 1s\n---\n---\ntimeout: 2s\n", "second document"),
        ("aws: {<<: {profile: a}}\n", 'unknown key "<<"'),
        ("exclude: " + "[" * 50000, "64 levels"),
    ],
    ids=["repeated", "documents", "merge", "deep"],
)
def test_the_configuration_stays_strict(sf, builder, text, cause):
    sf.write("statefix.yaml", text)
    assert cause in sf.error("scan", sf.write("state.json", builder))
