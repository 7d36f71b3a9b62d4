"""Run the named suites, or all of them: `python -m benchmarks [SUITE ...]`."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

# One thread for everyone. This has to come before NumPy is imported.
for setting in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
    os.environ[setting] = "1"

modules = pkgutil.iter_modules([str(Path(__file__).parent)])
suites = [module.name for module in modules if not module.name.startswith("_")]
if unknown := set(sys.argv[1:]) - set(suites):
    sys.exit(f"There is no suite {', '.join(sorted(unknown))}. Choose from {', '.join(suites)}.")
for suite in sys.argv[1:] or suites:
    import_module(f"benchmarks.{suite}").main()
