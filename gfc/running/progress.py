"""A status line on a terminal, for work that takes more than a moment."""

from __future__ import annotations

import shutil
import threading
import time
from typing import TextIO

from gfc.running.table import cell

_DELAY_SECONDS = 1.0
_CLEAR = "\r\x1b[K"


class StatusLine:
    """Call it with what is being done. It draws nothing unless `terminal` is one."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._text = "starting"
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def __call__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> StatusLine:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Erases the line for good."""
        self._stopped.set()
        self._thread.join()

    def _draw(self) -> None:
        start = time.monotonic()
        if not self._terminal.isatty() or self._stopped.wait(_DELAY_SECONDS):
            return
        while not self._stopped.is_set():
            line = f"[{time.monotonic() - start:.0f} s] {cell(self._text)}"
            width = shutil.get_terminal_size().columns - 1
            print(_CLEAR + line[:width], end="", file=self._terminal, flush=True)
            self._stopped.wait(0.25)
        print(_CLEAR, end="", file=self._terminal, flush=True)
