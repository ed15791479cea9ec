"""Turns a CSV, TSV, JSON Lines or Parquet file, or an Arrow table, into a typed DuckDB query."""

from __future__ import annotations

import codecs
import glob
import gzip
import re
import shutil
import zlib
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gfc.engines import EngineError
from gfc.engines.base import sql_text
from gfc.engines.duckdb import SCANS_FRAMES, DuckDB
from gfc.errors import Error
from gfc.files import StrPath
from gfc.running.reading.columns import Reading, Spelling, TextSource
from gfc.running.reading.csv_header import HEAD_LINES, Header, Wanted, find_header

_JSON_START = re.compile(r"""\s*(?:\[\s*)?\{\s*["}]""")
_REJECTED = {
    "MISSING COLUMNS": "the row has fewer fields than the header",
    "TOO MANY COLUMNS": "the row has more fields than the header",
    "UNQUOTED VALUE": "a quote is not closed, or has text after it",
}


@dataclass
class Data:
    """A table that has been read into DuckDB."""

    select: str  # from a table, a frame or a Parquet file, so it is quick to run again
    columns: dict[str, str]  # DuckDB's types
    notes: dict[str, str]  # by column: why it is text


def share_text_keys(tables: Sequence[Data], wanted: Wanted) -> None:
    """A key that is text in one file is text in all, or an engine would compare the two as numbers."""
    texts = {name.lower() for data in tables for name in data.notes} & wanted.matched
    for data in tables:
        for name, type_ in data.columns.items():
            if name.lower() in texts and type_ in ("BIGINT", "DOUBLE"):
                column = DuckDB.quote(name)
                text = rf"regexp_replace({column}::VARCHAR, '\.0$', '')"
                data.select = f"SELECT * REPLACE ({text} AS {column}) FROM ({data.select})"


class Reader:
    """Reads a file, or a frame whose name is `path`, into `table`. Typed data may be read where it lies."""

    def __init__(self, duckdb: DuckDB, path: StrPath, table: str, spelling: Spelling, wanted: Wanted) -> None:
        self._duckdb, self._path, self._table = duckdb, Path(path), table
        self._spelling, self._wanted = spelling, wanted
        self._copy = duckdb.folder / table
        self._text_path: Path | None = None  # what DuckDB reads: the file itself, or the copy
        self._lines_skipped = 0  # the lines of the file that the copy lacks
        self._is_frame = False

    def read(self) -> Data:
        try:
            return self._with_types(_parquet(self._path)) if self._is_parquet() else self._text()
        except UnicodeDecodeError:
            raise Error(
                f"{self._path} is not UTF-8 text", "save it as CSV, TSV or JSON Lines in UTF-8, or as Parquet"
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise Error(f"cannot read {self._path}: {getattr(error, 'strerror', None) or error}") from None
        except EngineError as error:
            reason = error.message.removeprefix("duckdb: ").split("\n")[0]
            reason = reason.replace(str(self._copy), str(self._path))
            raise Error(f"cannot read {self._path}: {reason}") from None
        finally:
            self._copy.unlink(missing_ok=True)

    def read_frame(self, arrow: Any) -> Data:
        self._is_frame = True
        untyped = {field.name for field in arrow.schema if str(field.type) == "null"}
        return self._with_types(self._duckdb.register(arrow), untyped)

    def _is_parquet(self) -> bool:
        if not self._path.is_file():  # a pipe can be read only once
            return False
        with self._path.open("rb") as file:
            return file.read(4) == b"PAR1" or self._path.suffix.lower() == ".parquet"

    def _with_types(self, source: str, untyped: Set[str] = frozenset()) -> Data:
        columns = self._duckdb.describe(f"FROM {source}")
        times = {name for name, type_ in self._wanted.types.items() if type_.startswith("TIMESTAMP")}
        texts = {name for name, type_ in columns.items() if type_ == "VARCHAR" and name.lower() in times}
        fields = {name: _without_nan(self._duckdb.quote(name), type_) for name, type_ in columns.items()}
        for name in untyped & fields.keys():
            if wanted := self._wanted.types.get(name.lower()):
                fields[name] = f"NULL::{wanted}"
        return self._typed(source, fields, texts, texts)

    def _text(self) -> Data:
        is_packed = self._path.suffix.lower() == ".gz"
        with (gzip.open if is_packed else open)(self._path, "rt", encoding="utf-8-sig") as file:
            head = list(islice(file, HEAD_LINES))
            header = None
            if "".join(head).strip() in ("", "[]"):
                raise Error(f"{self._path} is empty, so its columns are not known")
            if not (_JSON_START.match("".join(head)) or self._path.suffix.lower() in (".jsonl", ".ndjson")):
                header = find_header(str(self._path), head, self._wanted)
            can_guess = header is not None and all(header.names)
            if header and can_guess and header.last_line == 1 and not is_packed and _is_plain(self._path):
                with suppress(Error):
                    return self._csv(header, self._path, is_guess=True)
            # DuckDB trips over mixed line ends, a BOM and titles, so it reads a copy without them.
            self._lines_skipped = header.last_line if header else 0
            with self._copy.open("w", encoding="utf-8") as copy:
                copy.writelines(head[self._lines_skipped :])
                shutil.copyfileobj(file, copy, 1 << 20)
        if header and can_guess:
            with suppress(Error):
                return self._csv(header, self._copy, is_guess=True)
        return self._csv(header, self._copy, is_guess=False) if header else self._json()

    def _csv(self, header: Header, path: Path, is_guess: bool) -> Data:
        """A guess reads the file once, and fails if any row is unlike the first ones or is broken."""
        self._text_path = path
        separator, names = header.separator, header.names
        raw = [f"f{number}" for number in range(len(names))]
        options = (
            f"{_exactly(path)}, auto_detect = false, header = {path != self._copy}, "
            f"delim = {sql_text(separator)}, "
            f"""quote = '"', escape = '"', columns = {dict.fromkeys(raw, "VARCHAR")}, """
            "hive_partitioning = false, compression = 'none'"
        )
        rows, filled = f"read_csv({options})", [1] * len(raw)
        if not is_guess:
            rows = "gfc_text"
            self._duckdb.execute(
                f"CREATE OR REPLACE TEMP TABLE {rows} AS FROM read_csv({options}, store_rejects = true)"
            )
            self._refuse_broken_rows(separator)
            filled = list(self._duckdb.query(f"SELECT count(COLUMNS(*)) FROM {rows}").rows()[0])
        # The first test is much quicker than trimming, and nearly always settles it.
        has_value = " OR ".join(f"trim({column}) <> ''" for column in raw)
        source = f"(FROM {rows} WHERE CASE WHEN f0 >= '!' AND f0 < '~' THEN true ELSE {has_value} END)"
        fields: dict[str, str] = {}
        for number, (name, column, count) in enumerate(zip(names, raw, filled, strict=True), 1):
            if name.lower() in map(str.lower, fields):
                raise Error(f"{self._path}:{header.last_line}: two columns are named {name}", "rename one")
            if name or count:
                fields[name or f"column{number}"] = (
                    f"nullif(trim({column}), '')" if header.is_padded else column
                )
        return self._typed(source, fields, set(fields), has_semicolons=separator == ";", is_guess=is_guess)

    def _refuse_broken_rows(self, separator: str) -> None:
        blank = sql_text(f'[\\s"{separator}]*')
        broken = self._duckdb.query(f"""
            SELECT line, error_type::VARCHAR, csv_line FROM reject_errors
            WHERE NOT regexp_full_match(csv_line, {blank}) OR error_type = 'UNQUOTED VALUE'
            ORDER BY line LIMIT 1""").rows()
        self._duckdb.execute("DROP TABLE reject_errors; DROP TABLE reject_scans")
        for line, kind, text in broken:
            shown = text.strip().split("\n")[0][:100]
            raise Error(
                f"{self._path}:{line + self._lines_skipped}: {_REJECTED.get(kind, kind.lower())}: {shown!r}"
            )

    def _json(self) -> Data:
        self._text_path = self._copy
        options = f"{_exactly(self._copy)}, records = true, hive_partitioning = false"
        everything = "sample_size = -1, field_appearance_threshold = 0, map_inference_threshold = -1"
        found = self._duckdb.describe(f"FROM read_json({options}, {everything})")
        strings = {
            name for name, type_ in found.items() if re.fullmatch(r"VARCHAR|UUID|DATE|TIME[\w ]*", type_)
        }
        texts = strings | {name for name, type_ in found.items() if type_ in ("JSON", "HUGEINT", '"NULL"')}
        types = (
            f"{sql_text(name)}: {sql_text('VARCHAR' if name in texts else found[name])}" for name in found
        )
        source = f"read_json({options}, columns = {{{', '.join(types)}}})"
        self._refuse_keys_that_differ_in_case()
        fields = {name: _without_nan(self._duckdb.quote(name), type_) for name, type_ in found.items()}
        return self._typed(
            source, fields, texts, {name for name in strings if name.lower() not in self._wanted.types}
        )

    def _refuse_keys_that_differ_in_case(self) -> None:
        keys = (
            f"SELECT DISTINCT unnest(json_keys(json)) AS key FROM read_json_objects({_exactly(self._copy)})"
        )
        clashes = f"SELECT min(key), max(key) FROM ({keys}) GROUP BY lower(key) HAVING count(*) > 1"
        for one, other in self._duckdb.query(clashes).rows():
            raise Error(
                f"{self._place(one)}: the keys {one} and {other} differ only in letter case", "use one"
            )

    def _typed(
        self,
        source: str,
        fields: Mapping[str, str],
        texts: Set[str],  # the columns whose type gfc must work out
        strings: Set[str] = frozenset(),  # those of them that may be times, but not numbers
        has_semicolons: bool = False,
        is_guess: bool = False,
    ) -> Data:
        columns = {name: sql for name, sql in fields.items() if name in texts}
        text = TextSource(self._duckdb, source, columns, self._place, strings, has_semicolons, self._wanted)
        readings = {name: Reading(sql) for name, sql in fields.items()} | text.readings(
            self._spelling, is_guess
        )
        # A header in capitals throughout is a habit of the tool that wrote it, not a choice of names.
        fold = str.lower if "".join(fields).isupper() and not self._is_frame else str
        selected = []
        for name, reading in readings.items():
            wanted = self._wanted.types.get(name.lower())
            value = f"NULL::{wanted}" if reading.is_empty and wanted else reading.sql
            selected.append(f"{value} AS {self._duckdb.quote(fold(name))}")
        if checks := [reading.check for reading in readings.values() if reading.check]:
            source += f" WHERE if({' AND '.join(checks)}, true, error('this row is unlike the first ones'))"
        select = f"SELECT {', '.join(selected)} FROM {source}"
        notes = {name: reading.note for name, reading in readings.items() if reading.note}
        if texts or self._text_path or (self._is_frame and not SCANS_FRAMES):
            self._duckdb.execute(f"CREATE TABLE {self._table} AS {select}; DROP TABLE IF EXISTS gfc_text")
            select = f"SELECT * FROM {self._table}"
        return Data(select, self._duckdb.describe(select), notes)

    def _place(self, value: str) -> str:
        """The file and the first line that has `value` as a whole field."""
        if self._text_path:
            whole = re.compile(rf'(?:^|[,;|\t":])\s*{re.escape(value)}\s*(?:$|[,;|\t"}}])')
            with self._text_path.open(encoding="utf-8") as file:
                for number, line in enumerate(file, self._lines_skipped + 1):
                    if value in line and whole.search(line):
                        return f"{self._path}:{number}"
        return str(self._path)


def _is_plain(path: Path) -> bool:
    """Whether it is a regular file that has no BOM, and ends its lines with only a line feed."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(3) != codecs.BOM_UTF8 and not any(
            b"\r" in block for block in iter(lambda: file.read(1 << 20), b"")
        )


def _without_nan(column: str, type_: str) -> str:
    """NaN is how NumPy and pandas mark a missing value. As a number, it would spread to added rows."""
    return f"nullif({column}, 'nan')" if type_ in ("FLOAT", "DOUBLE") else column


def _parquet(path: Path) -> str:
    return f"read_parquet({_exactly(path)}, hive_partitioning = false)"


def _exactly(path: Path) -> str:
    """DuckDB reads every path as a pattern."""
    return sql_text(glob.escape(str(path.absolute())))
