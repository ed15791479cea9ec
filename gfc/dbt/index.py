"""What git is about to commit."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from gfc.errors import Error


class Index:
    def __init__(self) -> None:
        self.tracked = _list("--cached")
        self.unstaged = _list("--modified")  # tracked, but different on disk


def _list(kind: str) -> frozenset[Path]:
    # Stay in the current folder: the GIT_DIR that a hook inherits makes git take any other for the top.
    patterns = [f":(top,icase)*{end}" for end in ("sql", ".yml", ".yaml")]
    command = ["git", "ls-files", "-z", kind, "--", *patterns]
    try:
        result = subprocess.run(command, capture_output=True, check=False)
    except OSError as error:
        raise Error(f"--hook cannot run git: {error.strerror}") from None
    if result.returncode:
        reason = os.fsdecode(result.stderr).strip().removeprefix("fatal: ")
        raise Error(f"--hook cannot read git's index: {reason}", "Outside a commit, use `gfc dbt --check`.")
    return frozenset(Path(os.path.abspath(name)) for name in os.fsdecode(result.stdout).split("\0") if name)
