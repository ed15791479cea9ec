"""Checks a parsed clause against what is known of its input, and builds the IR."""

from __future__ import annotations

from collections.abc import Iterable

from gfc import ir
from gfc.front.follow.follower import Place
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens
from gfc.front.parse.clause import Clause
from gfc.front.parse.scan import Found
from gfc.front.resolve import grids, values
from gfc.ir import Column, Kind, Method

_METHODS = {"FORWARD": Method.FFILL, "BACKWARD": Method.BFILL, **Method.__members__}
_NUMERIC = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)


class Resolver:
    def __init__(self, source: Source, site: Found, place: Place) -> None:
        self.source, self.syntax, self.site, self.place = source, source.syntax, site, place
        self.shape = place.input
        self.roles: dict[str, str] = {}  # what each column named so far is for

    def resolve(self, clause: Clause, relation: ir.Relation, prefix: str) -> ir.GapFill:
        source = self.source
        first, *tie_break = clause.order
        time = self._column(first.column, "the time column")
        if first.direction and first.direction.key == "DESC":
            hint = "Remove DESC. To sort the result, write ORDER BY after the clause."
            raise source.error(first.direction, "the time column cannot be DESC", hint)
        partition = tuple(self._column(tokens, "in PARTITION BY") for tokens in clause.partition)
        bin_width = grids.length(source, clause.bin_width, "BIN WIDTH")
        axis = grids.Axis(source, time.sql, time.type, bin_width)
        axis.check(first.column, clause.bin_width)
        filled = [self._column(fill.column, "in FILL") for fill in clause.fills]
        sorted_by = self._tie_break_columns([key.column for key in tie_break])
        start, end = axis.bounds(clause.start, clause.end, self._is_outer)
        return ir.GapFill(
            relation=relation,
            time=time,
            grid=ir.Grid(
                bin_width,
                axis.point(clause.origin, "the origin", self._is_outer) if clause.origin else None,
                axis.zone(clause.zone) if clause.zone else None,
            ),
            partition=partition,
            tie_break=tuple(
                _sort_key(column, key.direction, key.nulls)
                for column, key in zip(sorted_by, tie_break, strict=True)
            ),
            start=start,
            end=end,
            fills=tuple(
                self._fill(column, fill.method, fill.constant)
                for column, fill in zip(filled, clause.fills, strict=True)
            ),
            max_gap=axis.max_gap(clause.max_gap) if clause.max_gap else None,
            bin_start=self._appended(clause.bin_start, "BIN_START", time.type),
            is_generated=self._appended(
                clause.is_generated, "IS_GENERATED", ir.Type(Kind.BOOLEAN, "BOOLEAN", is_certain=True)
            ),
            prefix=prefix,
        )

    def _tie_break_columns(self, written: list[Tokens]) -> list[Column]:
        # A tie-break column may be filled too, so only ORDER BY's own columns can clash with it.
        others = self.roles
        self.roles = {name: role for name, role in others.items() if role == "the time column"}
        columns = [self._column(tokens, "in ORDER BY") for tokens in written]
        self.roles |= others
        return columns

    def _column(self, tokens: Tokens, role: str) -> Column:
        source, token = self.source, tokens[-1]
        identity = names.identity(token, self.syntax)
        if len(tokens) > 1:
            self._check_qualifier(tokens)
        earlier, shown = self.roles.get(identity), source.brief([token])
        if earlier == role:
            raise source.error(token, f"{shown} is given twice {role}", "Remove one of them.")
        if earlier:
            hint = "Remove it there. Added rows get their time and partition values from the grid."
            message = f"{shown} is {earlier}, so it cannot also be {role}"
            raise source.error(token, message, hint if role == "in FILL" else "Remove it there.")
        self.roles[identity] = role
        if token.templated or not token.text:
            return self._written(token)
        if self.shape.is_named and not self.shape.has(identity):
            raise source.error(token, f"the input has no column {shown}", self._near(token.text))
        return self.shape.find(names.stored(token, self.syntax), identity).column(self.syntax)

    def _written(self, token: Token, type_: ir.Type | None = None) -> Column:
        if not token.text:
            raise self.source.error(token, "a name cannot be empty", "Write the name between the quotes.")
        if not token.templated:
            name = names.stored(token, self.syntax)
            return Column(names.spell(name, self.syntax), name, type_)
        mark = "" if token.kind is Is.WORD else self.syntax.name_quote
        return Column(mark + token.text + mark, token.text, type_, templated=True)

    def _check_qualifier(self, tokens: Tokens) -> None:
        qualifier, label = names.identity(tokens[-3], self.syntax), self.site.relation.label
        if label and (label.templated or qualifier == names.identity(label, self.syntax)):
            return
        if qualifier not in self.place.scope.labels.maps[0]:
            message = f"{self.source.brief(tokens[:-2])} is not the relation that this clause fills"
            hint = "Write the column's name alone. To use a struct's field, select it in a subquery."
            raise self.source.error(tokens[0], message, hint)

    def _near(self, name: str) -> str:
        columns = [column.name for column in self.shape.columns]
        if close := names.nearest(name, columns, 3):
            hint = f"Did you mean {names.either(self._spelled(close))}?"
        else:
            hint = (
                f"Its columns are {', '.join(self._spelled(columns[:12]))}{', ...' if columns[12:] else '.'}"
            )
        return hint + (" If the table has changed, update the schema." if self.shape.from_schema else "")

    def _spelled(self, columns: Iterable[str]) -> list[str]:
        return [names.spell(column, self.syntax) for column in columns]

    def _fill(self, column: Column, word: Token, constant: Tokens | None) -> ir.Fill:
        method = _METHODS[word.key]
        if method is Method.LINEAR and column.type and column.type.kind not in _NUMERIC:
            message = f"LINEAR needs a numeric column, but {column.sql} is {column.type.sql}"
            raise self.source.error(word, message, "Use FFILL, BFILL or CONSTANT, or cast it in a subquery.")
        value = (
            values.constant(self.source, constant, column.sql, column.type, self._is_outer)
            if constant
            else None
        )
        return ir.Fill(column, method, value)

    def _appended(self, token: Token | None, keyword: str, type_: ir.Type | None) -> Column | None:
        if token is None:
            return None
        identity = names.identity(token, self.syntax)
        if self.shape.has(identity) or identity in self.roles:
            owner = "the result" if self.roles.get(identity) == "appended" else "the input"
            message = f"{owner} already has a column {self._written(token).sql}"
            raise self.source.error(token, message, f"Choose another name: {keyword} AS name.")
        self.roles[identity] = "appended"
        return self._written(token, type_)

    def _is_outer(self, parts: list[str]) -> bool:
        if not self.place.is_correlated:
            return False
        spellings = {parts[0], parts[0].lower()}  # sqlglot does not fold them
        if len(parts) > 1:
            label = self.site.relation.label
            return label is None or names.identity(label, self.syntax) not in spellings
        return not any(name in self.roles or self.shape.has(name) for name in spellings)


def _sort_key(column: Column, direction: Token | None, nulls: Token | None) -> ir.SortKey:
    descending = direction is not None and direction.key == "DESC"
    return ir.SortKey(column, descending, nulls.key == "FIRST" if nulls else not descending)
