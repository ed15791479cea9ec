"""Marks generated models in `.gitattributes`, so that a pull request shows only their sources."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from gfc.files import replacing

FILE = ".gitattributes"
_START, _END = "# Models that `gfc dbt` generates. It rewrites these lines.", "# End of the generated models."
_MARK = " linguist-generated=true"
_BLOCK = re.compile(
    rf"^{re.escape(_START)}\r?\n(?:[^ \n]+{_MARK}\r?\n)*{re.escape(_END)}(?:\r?\n|\Z)", re.MULTILINE
)


def mark(root: Path, outputs: Iterable[Path]) -> bool:
    """Lists the outputs in a block of the project's file, and leaves its other lines. Says if it changed."""
    file = root / FILE
    if file.is_symlink():  # git does not follow one
        return False
    old = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
    newline = "\r\n" if "\r\n" in old else "\n"
    lines = [_pattern(path.relative_to(root)) + _MARK for path in outputs if path.is_relative_to(root)]
    block = newline.join([_START, *lines, _END, ""]) if lines else ""
    if found := _BLOCK.search(old):
        new = old[: found.start()] + block + old[found.end() :]
    else:
        new = old + newline * bool(block and old and not old.endswith("\n")) + block
    if new.rstrip() == old.rstrip():
        return False
    if new:
        with replacing(file) as temporary:
            temporary.write_bytes(new.encode(errors="surrogateescape"))
    else:
        file.unlink()
    return True


def _pattern(path: Path) -> str:
    """A pattern that matches only this file."""
    escaped = re.sub(r"[\\*?\[]", r"\\\g<0>", path.as_posix())
    escaped = re.sub(r"\s", "[[:space:]]", escaped, flags=re.ASCII)
    return escaped if re.match(r"\w.*/", escaped) else "/" + escaped
