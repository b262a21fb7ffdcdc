import pytest
from aws_standin import Aws
from support.run import Statefix


@pytest.fixture
def sf(tmp_path):
    return Statefix(tmp_path)


@pytest.fixture
def aws(sf):
    """The stand-in for AWS, empty, with statefix pointed at it."""
    server = Aws()
    sf.env.update(server.environment())
    yield server
    server.close()
