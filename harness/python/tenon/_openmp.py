"""Loads the native module with a short OpenMP spin count, which is read only at load time.

By default, GCC's OpenMP threads spin for milliseconds while they wait. If another process is
busy, that makes a short join at least ten times slower.
"""

import importlib
import os

_SPIN_COUNT_VARIABLE = "GOMP_SPINCOUNT"
_is_unconfigured = not {_SPIN_COUNT_VARIABLE, "OMP_WAIT_POLICY"} & os.environ.keys()

if _is_unconfigured:
    os.environ[_SPIN_COUNT_VARIABLE] = "2000"
try:
    importlib.import_module("tenon._native")
finally:
    if _is_unconfigured:
        del os.environ[_SPIN_COUNT_VARIABLE]
