"""Reading and writing files without losing any."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gfc.errors import Error

StrPath = str | os.PathLike[str]
MAX_BYTES = 64 * 2**20


def read_text(path: StrPath) -> str:
    """Returns a UTF-8 file's text, without a BOM and with its own line ends. `-` is standard input."""
    is_stdin = os.fspath(path) == "-"
    name = "standard input" if is_stdin else path
    try:
        with open(0 if is_stdin else path, "rb", closefd=not is_stdin) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Error(f"{name} is larger than {MAX_BYTES >> 20} MiB", "Split it into smaller files.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"{name} is not UTF-8 text (line {line})", "Save it as UTF-8.") from None


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yields an unused name beside `path`, with the same suffix. On success it is renamed over `path`."""
    final = Path(os.path.realpath(path))  # a symlink stays one
    if final.exists() and not final.is_file():
        raise Error(f"cannot write {path}: it is not a regular file")
    temporary = final.with_name(f".gfc-{os.urandom(6).hex()}{final.suffix}")
    try:
        temporary.touch(exist_ok=False)  # fail before the work, if the folder is missing or read-only
        temporary.unlink()
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
    try:
        yield temporary
        if final.exists():
            temporary.chmod(final.stat().st_mode & 0o7777)
        temporary.replace(final)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwrite(output: StrPath, inputs: Iterable[object]) -> None:
    """Raises if `output` is one of `inputs` under any name, or the file on standard input (`-`)."""
    if not os.path.exists(output):
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike) and (source == "-" or os.path.exists(source)):
            status = os.stat(0 if source == "-" else source)
            if os.path.samestat(status, os.stat(output)):
                raise Error(f"the output {output} is also an input", "Give -o another file name.")
