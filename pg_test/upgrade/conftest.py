import os

import pytest

from harness.installation import Installation
from harness.system import REPOSITORY


@pytest.fixture
def released(scratch):
    """A PostgreSQL with the files of 0.1.0. Its `upgrade()` replaces them with this checkout's."""
    installation = Installation(os.environ["PG_CONFIG"], scratch, with_extension=False)
    installation.install(REPOSITORY / f"target/released/pg{installation.major}")
    installation.upgrade = lambda: installation.install(REPOSITORY / f"target/pg{installation.major}")
    yield installation
    installation.upgrade()
