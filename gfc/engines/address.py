"""What a `--db` value points at, and how to show it without its password."""

from __future__ import annotations

import re
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from gfc.engines.lent import engine_of_connection
from gfc.engines.registry import SCHEMES
from gfc.errors import Error

_SCHEME = re.compile(r"([A-Za-z][\w+.:-]*)://")
_KEYWORDS = re.compile(r"(?:^|\s)(?:host|hostaddr|dbname|service|user|password)\s*=")
_SECRET_KEY = r"(?:password|passwd|pwd|token|secret)\w*"
# Each runs as far as the secret could, since people paste passwords with `@`, `/` or spaces unescaped.
_SECRETS = (
    re.compile(r"^\s*(?:[\w+.:-]+?:/+|(?![\w+.:-]+://))[^:/]*:(?P<secret>.+)@", re.DOTALL),
    re.compile(rf"{_SECRET_KEY}\s*=\s*(?P<secret>'(?:\\.|[^'])*'|.+?(?=[&;\s]\w+=|$))", re.I | re.DOTALL),
)


def engine_of(db: object) -> str:
    """The engine of a URL, by its scheme, of a file, by its first bytes, or of an open connection."""
    if not isinstance(db, str | PathLike):
        return engine_of_connection(db)
    address = fspath(db)
    shown = hide_passwords(address)
    if scheme := _SCHEME.match(address):
        if scheme[1] not in SCHEMES:
            raise Error(
                f"cannot open {shown}: unknown kind of URL",
                f"give the path of a SQLite or DuckDB file, or a URL that starts with {'://, '.join(SCHEMES)}://",
            )
        return SCHEMES[scheme[1]]
    if _KEYWORDS.search(address) and not Path(address).is_file():
        return "postgres"
    try:
        with open(address, "rb") as file:
            header = file.read(16)
    except OSError as error:
        raise Error(f"cannot open the database {shown}: {error.strerror}") from None
    if header[8:12] == b"DUCK":
        return "duckdb"
    if header in (b"SQLite format 3\0", b""):  # SQLite writes nothing until it has a table
        return "sqlite"
    raise Error(f"{shown} is not a SQLite or DuckDB database", "give a data file as --table NAME=FILE")


def split_url(url: str, engine: str, example: str) -> tuple[SplitResult, dict[str, Any], dict[str, str]]:
    """The parts of a server's URL, its host and port as a client's arguments, and its options."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if (host := parts.hostname) and "@" not in parts.path + parts.query + parts.fragment:
            place = {"host": f"[{host}]" if ":" in host else host, "port": parts.port}
            return parts, place, dict(parse_qsl(parts.query))
    hint = f"write it like {example}, with %40 for @ and %2F for / in a password"
    raise Error(f"cannot read the {engine} URL", hint)


def hide_passwords(text: str, address: str | None = None) -> str:
    """`text` without the passwords of `address`. With no `address`, `text` is itself one."""
    if address is None:
        for pattern in _SECRETS:
            for match in reversed(list(pattern.finditer(text))):
                text = text[: match.start("secret")] + "***" + text[match.end("secret") :]
        return text
    secrets = {match["secret"] for pattern in _SECRETS for match in pattern.finditer(address)}
    # A driver that splits the address in the wrong place quotes pieces of the password.
    secrets |= {piece for secret in secrets for piece in re.split(r"[@/:?#&=,;'\s]", secret)}
    secrets |= {unquote(secret) for secret in secrets}
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return text
