import os
import subprocess
import sys

import pytest

SCRIPT = """
import logging, sys
import knotwork as kw
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
{before}
print(kw.Basis([0, 2], order=2)([0.5]))
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"


def run(cache, before=""):
    command = [sys.executable, "-B", "-c", SCRIPT.format(before=before)]
    return subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_kernel_runs_on_a_full_disk_and_is_kept_once_there_is_room(tmp_path):
    outputs = [run(str(tmp_path), before) for before in (FULL_DISK, "", "")]
    assert all("[[0.75 0.25]]" in output for output in outputs)
    assert ["compiling" in output for output in outputs] == [True, True, False]
