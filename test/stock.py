"""Hides the packages that rosdep cannot install."""

import os

HIDDEN = ("rosbags", "mcap", "zstandard", "lz4", "orjson")


def hiding(folder):
    """Give the variables with which a process, and each of its workers, cannot import them."""
    (folder / "hidden").mkdir(exist_ok=True)
    for name in HIDDEN:
        (folder / "hidden" / f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    path = [str(folder / "hidden"), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, path))}
