import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def static():
    """The static program's own file. STATEFIX may be an emulator that runs it."""
    return Path(os.environ["STATEFIX_STATIC"])
