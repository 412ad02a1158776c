import subprocess
import sys

import pytest

from evoiir_gateware.cache import cached_folder

# Says when it has begun to build, and finishes once its input ends.
BUILDER = """
import sys
from evoiir_gateware.cache import cached_folder

def build(folder):
    (folder / "half").touch()
    print("building", flush=True)
    sys.stdin.read()
    (folder / "whole").touch()

print("asking", flush=True)
print(sorted(path.name for path in cached_folder("thing", build).iterdir()))
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOIIR_CACHE", str(tmp_path))


def started(*lines):
    builder = subprocess.Popen(
        [sys.executable, "-c", BUILDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert tuple(builder.stdout.readline().strip() for _ in lines) == lines
    return builder


def test_a_killed_build_leaves_nothing_in_the_way():
    with started("asking", "building") as builder:
        builder.kill()
    folder = cached_folder("thing", lambda folder: (folder / "anew").touch())
    assert [path.name for path in folder.iterdir()] == ["anew"]


def test_two_first_runs_share_one_build():
    with started("asking", "building") as first, started("asking") as second:
        first.stdin.close(), second.stdin.close()
        assert first.stdout.read() == second.stdout.read() == "['half', 'whole']\n"
