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


def test_a_change_in_a_callee_reaches_a_cached_caller_in_another_file(tmp_path):
    head = "from knotwork.compiling import kernel\n"
    (tmp_path / "caller.py").write_text(
        f"{head}from .callee import result as one\n@kernel\ndef result(): return one() + 1\n"
    )
    outputs = []
    # The second run links the callee from the disk, and the third loads the caller from there.
    for value, module in [(1, "callee"), (1, "caller"), (1, "caller"), (5, "caller")]:
        (tmp_path / "callee.py").write_text(f"{head}@kernel\ndef result():\n    return {value}\n")
        script = (
            f"import knotwork; knotwork.__path__.append({str(tmp_path)!r})\n"
            f"from knotwork.{module} import result; print(result())"
        )
        outputs.append(int(subprocess.check_output([sys.executable, "-B", "-c", script])))
    assert outputs == [1, 2, 2, 6]
