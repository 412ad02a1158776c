import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", default="sim", metavar="PORT", help="run the device tests on a flashed board")


@pytest.fixture(scope="session")
def device(request):
    """What to give `open_device`: "sim", or the port, URL or "auto" of a flashed board."""
    return request.config.getoption("--device")


@pytest.fixture(scope="session")
def data_folder():
    """Other people's measurements, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of measured records is absent")
    return folder


@pytest.fixture
def run_cli(tmp_path):
    """Runs the `evoiir` command as a process in an empty folder."""

    def run(*arguments):
        command = [Path(sys.executable).with_name("evoiir"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run
