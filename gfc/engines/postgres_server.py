"""A throwaway Postgres server, reached only through a Unix socket in a private folder."""

from __future__ import annotations

import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gfc.errors import Error

_START_SECONDS = 120
# The shell stops the server and removes its folder when its input closes, however Python has ended.
_SUPERVISOR = """
folder=$1 programs=$2
trap 'rm -rf "$folder"' EXIT
trap '' PIPE
"$programs/initdb" -D "$folder/data" -U postgres -A trust -E UTF8 --locale=C --no-sync </dev/null || exit
"$programs/postgres" -D "$folder/data" -k "$folder" -p 5432 -c listen_addresses= -c timezone=UTC \\
  -c fsync=off -c synchronous_commit=off -c full_page_writes=off -c log_min_messages=fatal </dev/null &
server=$!
exec 3<&0
(read -r _ <&3; kill -QUIT "$server") &
wait "$server"
"""


@contextmanager
def throwaway_server() -> Iterator[str]:
    """Starts a server and gives its URL."""
    programs = find_programs()
    account = _account()
    parent = _parent_folder(bool(account))
    with (
        tempfile.TemporaryFile() as log,
        tempfile.TemporaryDirectory(prefix="gfc-postgres-", dir=parent) as name,
    ):
        folder = Path(name)
        if account:
            os.chown(folder, account["user"], account["group"])
        with subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISOR, "sh", str(folder), str(programs)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            env={name: value for name, value in os.environ.items() if not name.startswith("PG")},
            start_new_session=True,  # Ctrl-C is for Python, which then closes the input
            **account,
        ) as supervisor:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(folder):
                if supervisor.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    reason = log.read().decode(errors="replace").strip()
                    hint = "Postgres does not run as root, so other users must be able to read that folder"
                    raise Error(f"Postgres in {programs} did not start: {reason}", hint if account else None)
                time.sleep(0.02)
            yield f"postgresql://postgres@/postgres?host={quote(str(folder))}&port=5432"


def find_programs() -> Path:
    """The folder with `initdb` and `postgres`: on the PATH, in a conda environment, or a system package's."""
    packaged = ("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin")
    found = [folder for pattern in packaged for folder in glob(pattern)]
    found.sort(key=lambda folder: [int(number) for number in re.findall(r"\d+", folder)], reverse=True)
    environments = [f"{prefix}/bin" for prefix in (os.environ.get("CONDA_PREFIX"), sys.prefix) if prefix]
    for folder in [*os.get_exec_path(), *environments, *found]:
        if initdb := shutil.which("initdb", path=folder):
            programs = Path(initdb).resolve().parent
            if shutil.which("postgres", path=programs):
                return programs
    raise Error(
        "the Postgres server programs (initdb and postgres) are not installed",
        "run apt install postgresql, or conda install -c conda-forge postgresql; or give a URL with --db",
    )


def _account() -> dict[str, Any]:
    """Arguments that make Popen drop root, which Postgres refuses to run as."""
    if sys.platform == "win32":
        raise Error("a throwaway Postgres server needs Linux or macOS", "give a server's URL with --db")
    if os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _parent_folder(for_another_user: bool) -> Path:
    folder = Path(tempfile.gettempdir()).resolve()
    is_open = all(part.stat().st_mode & stat.S_IXOTH for part in (folder, *folder.parents))
    # A socket's whole path has room for about 100 bytes, and Postgres splits it at commas.
    fits = len(bytes(folder)) < 60 and "," not in str(folder)
    return folder if fits and (is_open or not for_another_user) else Path("/tmp")


def _is_ready(folder: Path) -> bool:
    try:
        return (folder / "data/postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False
