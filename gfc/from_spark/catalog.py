"""The schema's tables, with the types that their columns would have in Spark."""

from __future__ import annotations

import re
from dataclasses import replace

from gfc import ir
from gfc.from_spark import values
from gfc.from_spark.kinds import TIMES, Kind
from gfc.from_spark.scope import Field, Shape, TableName, stored_name
from gfc.from_spark.values import Origin, Type
from gfc.from_spark.writers import Writer
from gfc.front.follow import schema, types
from gfc.front.lex.source import Is, Token

_PLAIN = {
    ir.Kind.DATE: values.DATE,
    ir.Kind.BOOLEAN: values.BOOLEAN,
    ir.Kind.TEXT: values.STRING,
    ir.Kind.FLOAT: values.DOUBLE,
    ir.Kind.TIMESTAMP: values.NTZ,
    ir.Kind.TIMESTAMP_TZ: values.ZONED,
}
_INTEGERS = {8: values.TINYINT, 16: values.SMALLINT, 32: values.INT}


class Catalog(schema.Catalog):
    """The compiler's catalog, searched without regard to letter case."""

    def __init__(self, given: schema.Schema | None, w: Writer) -> None:
        super().__init__(given, w.syntax)
        self._spellings = {name.lower(): name for name in sorted(self._tables)}
        self._defined: dict[TableName, Shape | None] = {}  # by the script: None once dropped

    def look_up(self, w: Writer, written: TableName) -> tuple[TableName, Shape]:
        *qualifiers, last = (stored_name(w, part) for part in written)
        name = (*qualifiers, self._spellings.get(last.lower(), last) if self.syntax.folds_names else last)
        unknown = Shape(open_tables=(name,))
        if _key(name) in self._defined:
            return name, self._defined[_key(name)] or unknown
        table = self.find([Token(Is.NAME, 0, 0, part) for part in name])
        if table is None or not table.is_complete:
            return name, unknown
        fields = (
            Field(column, self._type(w, declared or "", Origin(name, column)))
            for column, declared in table.columns.items()
        )
        return name, Shape(tuple(fields), counts=((name, len(table.columns)),))

    def define(self, name: TableName, shape: Shape | None, is_table: bool = False) -> None:
        if shape and is_table:
            # It outlives its sources, and more rows may be inserted.
            fields = tuple(replace(each, type=_kept(each, name)) for each in shape.fields)
            shape = None if shape.open_tables else Shape(fields)
        self._defined[_key(name)] = shape
        self._forget([Token(Is.NAME, 0, 0, part) for part in name])

    def _type(self, w: Writer, declared: str, source: Origin) -> Type:
        to = _spark_type(w, declared.upper(), types.read(declared, self.syntax))
        # SQLite keeps times as TEXT. Only Spark's own word says that a column holds none.
        may_be_time = to.kind in TIMES | {Kind.UNKNOWN, Kind.STRING} and declared.upper() != "STRING"
        if to.kind is Kind.UNKNOWN or (may_be_time and not w.has_types):
            return replace(to, sources=frozenset({source}), as_stored=not w.has_types)
        return to


def _key(name: TableName) -> TableName:
    return tuple(part.lower() for part in name)


def _kept(of: Field, table: TableName) -> Type:
    sources = frozenset({Origin(table, of.name)} if of.type.sources else ())
    return replace(of.type, sources=sources, whole_seconds=False)


def _spark_type(w: Writer, declared: str, known: ir.Type | None) -> Type:
    if known is None or declared == "UUID":
        return values.UNKNOWN
    word = re.split(r"\W", declared.strip())[0]
    if known.kind is ir.Kind.INTEGER:
        bits = types.INTEGER_BITS.get(known.sql.upper(), 64) * (2 if word.startswith("U") else 1)
        # SQLite's INTEGER holds 64 bits.
        return values.BIGINT if word == "INTEGER" and not w.has_types else _INTEGERS.get(bits, values.BIGINT)
    if known.kind is ir.Kind.DECIMAL:
        if sizes := types.sizes(known.sql):
            return values.decimal(sizes[0], known.scale or 0)
        return values.decimal(38, 18) if w.has_types else values.DOUBLE  # as Spark reads a bare numeric
    if known.kind is ir.Kind.FLOAT and word in w.single_precision:
        return values.FLOAT
    if known.kind is ir.Kind.TIMESTAMP and not w.has_types:
        return values.ZONED if re.search(r"TZ|WITH ", declared) and "NTZ" not in declared else values.NTZ
    if known.kind not in _PLAIN or word == "CITEXT":
        return Type(Kind.OTHER)
    return replace(_PLAIN[known.kind], scale=0 if known.scale is None else known.scale - 6)


def engine_type(w: Writer, of: Type) -> ir.Type | None:
    """The target's type for a computed value. An integer has none, as engines widen it in their own ways."""
    is_known = of.kind not in (Kind.INTEGER, Kind.FLOAT) and (of.kind is Kind.DECIMAL or not of.scale)
    name = w.type_name(of) if is_known else None
    known = types.read(name, w.syntax) if name else None
    return known and replace(known, is_certain=of.kind in (Kind.DECIMAL, Kind.STRING))
