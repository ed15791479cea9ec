"""A throwaway Trino server on the loopback address, which keeps its tables in memory."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gfc.errors import Error

_START_SECONDS = 300
_INSTALL = "run conda install -c conda-forge trino-server, or give a URL with --db"
# The shell stops the server and removes its folder when its input closes, however Python has ended.
_SUPERVISOR = """
folder=$1; shift
trap 'rm -rf "$folder"' EXIT
"$@" </dev/null &
server=$!
exec 3<&0
(read -r _ <&3; kill -KILL "$server") &
wait "$server"
"""
_JAVA_OPTIONS = (
    "-XX:MaxRAMPercentage=50",
    "-XX:+UseParallelGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",  # A killed server would leave that file behind.
    "-XX:ReservedCodeCacheSize=512m",
    "-Xss8m",  # The planner recurses over each step.
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
)
_SETTINGS = """
node.environment=gfc
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port={port}
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:{port}
web-ui.enabled=false
plugin.dir=plugin
catalog.config-dir=catalog
query.max-length=100000000
query.max-history=10
query.min-expire-age=10s
query.client.timeout=24h
"""


@contextmanager
def throwaway_server() -> Iterator[str]:
    """Starts a server and gives its URL."""
    home, java = find_programs()
    with tempfile.TemporaryDirectory(prefix="gfc-trino-") as name, tempfile.TemporaryFile() as log:
        folder, port = Path(name), _free_port()
        (folder / "plugin").mkdir()
        (folder / "plugin/memory").symlink_to(home / "plugin/memory")  # Each further one slows the start.
        (folder / "catalog").mkdir()
        (folder / "catalog/memory.properties").write_text(
            "connector.name=memory\nmemory.max-data-per-node=1TB"
        )
        (folder / "config.properties").write_text(_SETTINGS.format(port=port))
        options = [*_JAVA_OPTIONS, f"-Djava.io.tmpdir={folder}", "-Dconfig=config.properties"]
        command = [java, *options, "-cp", str(home / "lib/*"), "io.trino.server.TrinoServer"]
        with subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISOR, "sh", name, *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder,
            start_new_session=True,  # Ctrl-C is for Python, which then closes the input
        ) as supervisor:
            deadline = time.monotonic() + _START_SECONDS
            while b"SERVER STARTED" not in (said := os.pread(log.fileno(), 1 << 24, 0)):
                if supervisor.poll() is not None or time.monotonic() > deadline:
                    raise Error(f"Trino in {home} did not start: {_reason(said.decode(errors='replace'))}")
                time.sleep(0.1)
            yield f"trino://gfc@127.0.0.1:{port}/memory/default"


def find_programs() -> tuple[Path, str]:
    """Trino's folder and a Java: those of a conda environment, or else TRINO_HOME and the system's Java."""
    if sys.platform == "win32":
        raise Error("a throwaway Trino server needs Linux or macOS", "give a server's URL with --db")
    prefixes = [*(Path(folder).parent for folder in os.get_exec_path()), Path(sys.prefix)]
    places = [(prefix / "opt/trino-server", str(prefix)) for prefix in prefixes]
    if named := os.environ.get("TRINO_HOME"):
        places = [(Path(named).absolute(), os.environ.get("JAVA_HOME", ""))]
    for home, java_home in places:
        if (home / "plugin/memory").is_dir():
            java = shutil.which("java", path=f"{java_home}/bin") or shutil.which("java")
            if not java:
                raise Error(
                    f"Trino in {home} needs Java, which is not installed", "install it, or set JAVA_HOME"
                )
            return home, java
    raise Error(
        f"TRINO_HOME, {named}, holds no Trino server" if named else "Trino is not installed", _INSTALL
    )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _reason(log: str) -> str:
    """The first error, without the settings before it or the stack after it."""
    error = re.search(r"\tERROR\t[^\t]*\t[^\t]*\t(.*?)(?=\n\s+at |\Z)", log, re.DOTALL)
    return (error[1] if error else log).strip()[-1000:]
