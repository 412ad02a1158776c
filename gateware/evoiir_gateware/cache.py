"""Where compiled simulators and bitstreams are kept."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The folder of that name, which `build` fills if it is not there yet.

    The folder gets its name only when it is complete, so a killed build leaves nothing that looks finished. A second
    process waits for the first instead of building again.
    """
    root = Path(os.environ.get("EVOIIR_CACHE") or user_cache_path("evoiir")).absolute()
    folder, unfinished = root / name, root / f"{name}.unfinished"
    if not folder.is_dir():
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not folder.is_dir():
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                build(unfinished)
                unfinished.rename(folder)
    return folder
