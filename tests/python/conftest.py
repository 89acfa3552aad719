import zlib

import numpy as np
import pytest


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test fails alone as it does in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
