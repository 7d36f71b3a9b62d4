from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline, because the first example compiles the kernels.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and reference answers beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "networks").is_dir():
        pytest.skip("../shared is absent")
    return folder
