"""How long OpenMP's threads spin, as GCC's runtime reports it."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("overrides", "expected_spin_count"),
    [({}, 2000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "passive"}, 0)],
)
def test_spin_count_is_short_unless_configured(overrides, expected_spin_count):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    process = subprocess.run(
        [sys.executable, "-c", "import os, tenon; print(os.environ.get('GOMP_SPINCOUNT'))"],
        env=environment | overrides | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
        check=True,
    )
    if "GOMP_" not in process.stderr:
        pytest.skip("the binding uses another OpenMP runtime")
    assert f"GOMP_SPINCOUNT = '{expected_spin_count}'" in process.stderr
    assert process.stdout.strip() == str(overrides.get("GOMP_SPINCOUNT"))
