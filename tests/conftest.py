import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies, which is not part of the repository."""
    folder = os.environ.get("METABO_R_TEST_DATA")
    if not folder:
        pytest.skip("set METABO_R_TEST_DATA to the folder of real studies")
    return Path(folder)
