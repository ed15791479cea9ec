"""Turns a CSV, TSV, JSON Lines or Parquet file into a typed DuckDB query."""

from __future__ import annotations

import glob
import gzip
import re
import shutil
import zlib
from collections.abc import Mapping, Set
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gfc.engines import EngineError
from gfc.engines.base import sql_text
from gfc.engines.duckdb import DuckDB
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
class DataFile:
    select: str  # from a Parquet file, so it is quick to run again
    columns: dict[str, str]  # DuckDB's types
    notes: dict[str, str]  # by column: why it is text


class Reader:
    """Reads one file. `copy` is a scratch path that must last as long as the result is used."""

    def __init__(self, duckdb: DuckDB, path: StrPath, copy: Path, spelling: Spelling, wanted: Wanted) -> None:
        self._duckdb, self._path, self._copy = duckdb, Path(path), copy
        self._spelling, self._wanted = spelling, wanted
        self._lines_skipped = 0

    def read(self) -> DataFile:
        try:
            return self._parquet() if self._is_parquet() else self._text()
        except UnicodeDecodeError:
            raise Error(
                f"{self._path} is not UTF-8 text", "save it as CSV, TSV or JSON Lines in UTF-8, or as Parquet"
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise Error(f"cannot read {self._path}: {getattr(error, 'strerror', None) or error}") from None
        except EngineError as error:
            reason = (
                error.message.removeprefix("duckdb: ")
                .split("\n")[0]
                .replace(str(self._copy), str(self._path))
            )
            raise Error(f"cannot read {self._path}: {reason}") from None

    def _is_parquet(self) -> bool:
        if not self._path.is_file():  # a pipe can be read only once
            return False
        with self._path.open("rb") as file:
            return file.read(4) == b"PAR1" or self._path.suffix.lower() == ".parquet"

    def _parquet(self) -> DataFile:
        source = _parquet(self._path)
        columns = self._duckdb.describe(f"FROM {source}")
        times = {name for name, type_ in self._wanted.types.items() if type_.startswith("TIMESTAMP")}
        texts = {name for name, type_ in columns.items() if type_ == "VARCHAR" and name.lower() in times}
        fields = {name: self._duckdb.quote(name) for name in columns}
        return self._typed(source, fields, texts, texts)

    def _text(self) -> DataFile:
        # DuckDB reads a copy with one kind of line end, and no BOM or title: it trips over those.
        opener = gzip.open if self._path.suffix.lower() == ".gz" else open
        with (
            opener(self._path, "rt", encoding="utf-8-sig") as file,
            self._copy.open("w", encoding="utf-8") as copy,
        ):
            head = list(islice(file, HEAD_LINES))
            header = None
            if "".join(head).strip() in ("", "[]"):
                raise Error(f"{self._path} is empty, so its columns are not known")
            if not (_JSON_START.match("".join(head)) or self._path.suffix.lower() in (".jsonl", ".ndjson")):
                header = find_header(str(self._path), head, self._wanted)
                self._lines_skipped = header.last_line
            copy.writelines(head[self._lines_skipped :])
            shutil.copyfileobj(file, copy, 1 << 20)
        return self._csv(header) if header else self._json()

    def _csv(self, header: Header) -> DataFile:
        separator, names = header.separator, header.names
        raw = [f"f{number}" for number in range(len(names))]
        options = (
            f"{_exactly(self._copy)}, auto_detect = false, header = false, delim = {sql_text(separator)}, "
            f"""quote = '"', escape = '"', columns = {dict.fromkeys(raw, "VARCHAR")}, """
            "hive_partitioning = false"
        )
        counts = ", ".join(f"count({column})" for column in raw)
        (filled,) = self._duckdb.query(
            f"SELECT {counts} FROM read_csv({options}, store_rejects = true)"
        ).rows()
        self._refuse_broken_rows(separator)
        # What is ignored here is only the blank lines that were just let through.
        has_value = " OR ".join(f"trim({column}) <> ''" for column in raw)
        source = f"(FROM read_csv({options}, ignore_errors = true) WHERE {has_value})"
        fields: dict[str, str] = {}
        for number, (name, column, count) in enumerate(zip(names, raw, filled, strict=True), 1):
            if name.lower() in map(str.lower, fields):
                raise Error(f"{self._path}:{self._lines_skipped}: two columns are named {name}", "rename one")
            if name or count:
                fields[name or f"column{number}"] = (
                    f"nullif(trim({column}), '')" if header.is_padded else column
                )
        return self._typed(source, fields, set(fields), has_semicolons=separator == ";")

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

    def _json(self) -> DataFile:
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
        fields = {name: self._duckdb.quote(name) for name in found}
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
                f"{self._place(f'{one}')}: the keys {one} and {other} differ only in letter case", "use one"
            )

    def _typed(
        self,
        source: str,
        fields: Mapping[str, str],
        texts: Set[str],
        strings: Set[str] = frozenset(),
        has_semicolons: bool = False,
    ) -> DataFile:
        columns = {name: sql for name, sql in fields.items() if name in texts}
        text = TextSource(self._duckdb, source, columns, self._place, strings, has_semicolons)
        readings = {name: Reading(sql) for name, sql in fields.items()} | text.readings(self._spelling)
        # A header in capitals throughout is a habit of the tool that wrote it, not a choice of names.
        fold = str.lower if "".join(fields).isupper() else str
        selected = []
        for name, reading in readings.items():
            wanted = self._wanted.types.get(name.lower())
            value = f"NULL::{wanted}" if reading.is_empty and wanted else reading.sql
            selected.append(f"{value} AS {self._duckdb.quote(fold(name))}")
        select = f"SELECT {', '.join(selected)} FROM {source}"
        notes = {name: reading.note for name, reading in readings.items() if reading.note}
        if texts or self._copy.exists():
            # On disk and not in a table, so that memory does not grow with the file.
            typed = self._copy.with_suffix(".parquet")
            self._duckdb.execute(f"COPY ({select}) TO {sql_text(typed)} (FORMAT parquet)")
            self._copy.unlink(missing_ok=True)
            select = f"SELECT * FROM {_parquet(typed)}"
        return DataFile(select, self._duckdb.describe(select), notes)

    def _place(self, value: str) -> str:
        """The file and the first line that has `value` as a whole field."""
        if self._copy.exists():
            whole = re.compile(rf'(?:^|[,;|\t":])\s*{re.escape(value)}\s*(?:$|[,;|\t"}}])')
            with self._copy.open(encoding="utf-8") as file:
                for number, line in enumerate(file, self._lines_skipped + 1):
                    if value in line and whole.search(line):
                        return f"{self._path}:{number}"
        return str(self._path)


def _parquet(path: Path) -> str:
    return f"read_parquet({_exactly(path)}, hive_partitioning = false)"


def _exactly(path: Path) -> str:
    """DuckDB reads every path as a pattern."""
    return sql_text(glob.escape(str(path.absolute())))
