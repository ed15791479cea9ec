"""Checks a parsed clause against what is known of its input, and builds the IR."""

from __future__ import annotations

from dataclasses import replace

from gfc import ir
from gfc.front.follow.follower import Place
from gfc.front.follow.outputs import BOOLEAN
from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, keys, unbracket, walk
from gfc.front.parse import intervals, items
from gfc.front.parse.clause import Aggregate, Clause, Fill
from gfc.front.parse.relations import Found
from gfc.front.resolve import grids, spellings, times, two_grids, values
from gfc.front.resolve.joins import Joined
from gfc.ir import Column, Method
from gfc.syntax import NUMBERS

_METHODS = {"FORWARD": Method.FFILL, "BACKWARD": Method.BFILL, **Method.__members__}


class Resolver:
    def __init__(self, source: Source, site: Found, place: Place, joined: Joined | None) -> None:
        self.source, self.syntax, self.site, self.place = source, source.syntax, site, place
        self.shape, self.joined = place.input, joined
        self.roles: dict[str, str] = {}  # what each column named so far is for
        self.passed_on: set[str] = set()  # the input's other columns that the result has

    def resolve(self, clause: Clause, relation: ir.Relation, prefix: str) -> ir.GapFill:
        source = self.source
        first, *tie_break = clause.order
        time = self._column(first.column, "the time column")
        if first.direction and first.direction.key == "DESC":
            hint = "Remove DESC. To sort the result, write ORDER BY after the clause."
            raise source.error(first.direction, "the time column cannot be DESC", hint)
        partition = tuple(self._column(tokens, "in PARTITION BY") for tokens in clause.partition)
        axis, grid = self._grid(clause, time)
        aggregates = self._aggregates(clause.aggregates)
        self._check_count(clause)
        filled = [
            self._filled_aggregate(fill.column, aggregates)
            if aggregates
            else self._column(fill.column, "in FILL")
            for fill in clause.fills
        ]
        sorted_by = self._tie_break_columns([key.column for key in tie_break])
        start, end = self._series_bounds(clause, axis) or axis.bounds(
            clause.start, clause.end, self._is_outer
        )
        if not clause.one_row_per_bin:
            self.passed_on = {column.identity for column in self.shape.columns} | {
                self._identity(key.column[-1]) for key in tie_break
            }
        resolved = ir.GapFill(
            relation=relation,
            time=time,
            grid=grid,
            partition=partition,
            tie_break=tuple(
                _sort_key(column, key.direction, key.nulls)
                for column, key in zip(sorted_by, tie_break, strict=True)
                if not aggregates  # which leave one row at each time
            ),
            start=start,
            end=end,
            for_each=source.sql([clause.for_each]) if clause.for_each else None,
            one_row_per_bin=clause.one_row_per_bin,
            aggregates=tuple(aggregates.values()),
            fills=tuple(self._fill(*pair, axis) for pair in zip(filled, clause.fills, strict=True)),
            max_gap=axis.distance(clause.max_gap, "MAX GAP", self._is_outer) if clause.max_gap else None,
            bin_start=self._appended(clause.bin_start, "BIN_START", time.type),
            is_generated=self._appended(clause.is_generated, "IS_GENERATED", BOOLEAN),
            prefix=prefix,
        )
        for column in resolved.may_gain_nulls:
            if column.type and not column.type.can_be_null:
                message = f"{column.sql} is {column.type.sql}, which cannot be NULL in an added row"
                hint = "Give it a CONSTANT in FILL, or leave it out of the input."
                raise source.error(self.site.clause[0], message, hint)
        return resolved

    def _grid(self, clause: Clause, time: Column) -> tuple[grids.Axis, ir.Grid]:
        source, amount = self.source, intervals.evaluate(self.source, clause.bin_width)
        bin_width = grids.length(source, clause.bin_width, "BIN WIDTH", amount, self._is_outer)
        axis = grids.Axis(source, time.sql, time.type, bin_width)
        axis.check(clause.order[0].column, clause.bin_width)
        origin = axis.origin(clause.origin, self._is_outer) if clause.origin else None
        zone, zone_template = axis.zone(clause.zone) if clause.zone else (None, None)
        is_unaligned = amount.in_weeks and not amount.days % 7 and origin is None
        grid = ir.Grid(bin_width, origin, zone, zone_template, in_unaligned_weeks=is_unaligned)
        name = clause.order[0].column[-1]
        if call := self.shape.find(time.name, self._identity(name)).binned_by:
            two_grids.check(axis, grid, name, call)
        if is_unaligned and clause.one_row_per_bin:
            hint = "Add ALIGN TO MONDAY, or another day. By default the weeks would start on Thursdays."
            raise source.error(clause.bin_width[0], "a width in weeks needs ALIGN TO here", hint)
        return axis, grid

    def _aggregates(self, written: list[Aggregate]) -> dict[str, ir.Aggregate]:
        """By the identity of their names."""
        source, aggregates = self.source, {}
        for expression, name in written:
            every = list(walk(expression))
            if not any(token.key == "(" or token.is_jinja for token in every):
                hint = f"Write one such as max({source.brief(expression)}), or use ONE ROW PER BIN instead."
                raise source.error(expression[0], f"{source.brief(expression)} is not an aggregate", hint)
            if spellings.has_window(expression):
                hint = "Write the window function outside the clause, where it also sees the added rows."
                raise source.error(expression[0], "AGGREGATE cannot hold a window function", hint)
            if self.joined:
                self.joined.unqualify(expression)
            function, argument = self._plain_call(unbracket(expression))
            known = self.place.aggregates.named(name, self.syntax).column(self.syntax)
            column = replace(
                self._written(name, known.type), stored=known.stored, also_stored=known.also_stored
            )
            aggregate = ir.Aggregate(column, source.sql(expression), function, argument)
            aggregates[self._claim(name, "in AGGREGATE")] = aggregate
        return aggregates

    def _plain_call(self, tokens: Tokens) -> tuple[str | None, Column | None]:
        """The function and the column of an aggregate such as `sum(v)` or `count(*)`."""
        if len(tokens) != 2 or tokens[1].key != "(" or tokens[0].key not in items.PLAIN_AGGREGATES:
            return None, None
        function, parts = tokens[0].key.lower(), names.column_parts(tokens[1].inner)
        if function == "count" and keys(tokens[1].inner) == ["*"]:
            return function, None
        is_own = len(parts) == 1 or (len(parts) == 2 and self._is_label(parts[0]))
        if not is_own or (self.place.is_correlated and not self.shape.has(self._identity(parts[-1]))):
            return None, None
        return function, self._input_column(tokens[1].inner)

    def _filled_aggregate(self, tokens: Tokens, aggregates: dict[str, ir.Aggregate]) -> Column:
        identity = self._identity(tokens[-1])
        if len(tokens) > 1 or identity not in aggregates:
            known = names.either([aggregate.column.sql for aggregate in aggregates.values()][:12])
            message = f"{self.source.brief(tokens)} is not one of the aggregates"
            raise self.source.error(tokens[0], message, f"With AGGREGATE, FILL takes their names: {known}.")
        if self.roles[identity] == "in AGGREGATE":
            del self.roles[identity]
        self._claim(tokens[-1], "in FILL")
        return aggregates[identity].column

    def _series_bounds(self, clause: Clause, axis: grids.Axis) -> tuple[ir.Point, ir.Point] | None:
        """The bounds of FOR EACH, if there is one. They may read its columns, and be in either order."""
        source, series, brackets = self.source, self.place.series, clause.for_each
        if brackets is None:
            return None
        for *_, name in clause.partition:
            if series.is_named and not name.templated and not series.has(self._identity(name)):
                hint = f"It needs each PARTITION BY column: (SELECT ... AS {source.brief([name])} FROM ...)."
                raise source.error(brackets, f"FOR EACH has no column {source.brief([name])}", hint)
        if not (clause.start and clause.end):
            hint = "Add FROM start TO end. They may be constants, or read the subquery's columns."
            raise source.error(brackets, "FOR EACH needs both FROM and TO", hint)

        def bound(tokens: Tokens, what: str) -> ir.Point:
            def is_readable(parts: list[str]) -> bool:
                if self._is_outer(parts) or (len(parts) == 1 and not series.is_named):
                    return True
                if len(parts) > 1 or not (series.has(parts[0]) or series.has(parts[0].lower())):
                    hint = "Select it in the subquery, and write its name alone here."
                    raise source.error(tokens[0], f"FOR EACH has no column {'.'.join(parts)}", hint)
                return True

            first = tokens[0]
            is_quoted = first.text and source.text[first.start] in '"`' and not times.looks_iso(first)
            if is_quoted and len(tokens) == 1 and (first.templated or is_readable([first.text])):
                # Either quote serves every target.
                return ir.Expression(self._written(first).sql, may_read_columns=True)
            return axis.point(tokens, what, is_readable)

        return bound(clause.start, "the start"), bound(clause.end, "the end")

    def _check_count(self, clause: Clause) -> None:
        most, two_sided = self.syntax.most_fills
        used = 0
        for fill in clause.fills:
            used += most if fill.method.key in ("LINEAR", "NEAREST") else two_sided
            if used > most * two_sided:
                message = (
                    f"this target can fill at most {most} columns, or {two_sided} with LINEAR or NEAREST"
                )
                hint = "Fill the others in a second clause, and join the two results."
                raise self.source.error(fill.column[0], message, hint)

    def _tie_break_columns(self, written: list[Tokens]) -> list[Column]:
        # A tie-break column may be filled too, so only ORDER BY's own columns can clash with it.
        others = self.roles
        self.roles = {name: role for name, role in others.items() if role == "the time column"}
        columns = [self._column(tokens, "in ORDER BY") for tokens in written]
        self.roles = others
        return columns

    def _column(self, tokens: Tokens, role: str) -> Column:
        column = self._input_column(tokens)
        self._claim(tokens[-1], role)
        return column

    def _claim(self, token: Token, role: str) -> str:
        """Notes what the name is for, and returns its identity."""
        source, identity = self.source, self._identity(token)
        earlier, shown = self.roles.get(identity), source.brief([token])
        if earlier == role:
            raise source.error(token, f"{shown} is given twice {role}", "Remove one of them.")
        if earlier:
            hint = "Remove it there. Added rows get their time and partition values from the grid."
            message = f"{shown} is {earlier}, so it cannot also be {role}"
            hints = {"in FILL": hint, "in AGGREGATE": "Give the aggregate another name."}
            raise source.error(token, message, hints.get(role, "Remove it there."))
        self.roles[identity] = role
        return identity

    def _input_column(self, tokens: Tokens) -> Column:
        source, token, identity = self.source, tokens[-1], self._identity(tokens[-1])
        if len(tokens) > 1 and not self._is_label(tokens[-3]):
            message = f"{source.brief(tokens[:-2])} is not the relation that this clause fills"
            hint = "Write the column's name alone. To use a struct's field, select it in a subquery."
            raise source.error(tokens[0], message, hint)
        if self.joined:
            self.joined.check(tokens)
        if token.templated or not token.text:
            return self._written(token)
        if self.shape.is_named and not self.shape.has(identity):
            raise source.error(
                token, f"the input has no column {source.brief([token])}", self._near(token.text)
            )
        return self.shape.named(token, self.syntax).column(self.syntax)

    def _written(self, token: Token, type_: ir.Type | None = None) -> Column:
        if not token.text:
            raise self.source.error(token, "a name cannot be empty", "Write the name between the quotes.")
        if not token.templated:
            name = names.stored(token, self.syntax)
            return Column(names.spell(name, self.syntax), name, type_)
        mark = "" if token.kind is Is.WORD else self.syntax.name_quote
        return Column(mark + token.text + mark, token.text, type_, templated=True)

    def _is_label(self, qualifier: Token) -> bool:
        identity, label = self._identity(qualifier), self.site.relation.label
        is_own = label is not None and (label.templated or identity == self._identity(label))
        return is_own or identity in self.place.scope.labels.maps[0]

    def _near(self, name: str) -> str:
        spelled = {column.name: names.spell(column.name, self.syntax) for column in self.shape.columns}
        if close := names.nearest(name, spelled, 3):
            hint = f"Did you mean {names.either([spelled[each] for each in close])}?"
        else:
            columns = list(spelled.values())
            hint = f"Its columns are {', '.join(columns[:12])}{', ...' if columns[12:] else '.'}"
        return hint + (" If the table has changed, update the schema." if self.shape.from_schema else "")

    def _fill(self, column: Column, fill: Fill, axis: grids.Axis) -> ir.Fill:
        word, constant, method = fill.method, fill.constant, _METHODS[fill.method.key]
        if fill.within and method in (Method.CONSTANT, Method.NULL):
            hint = "Remove WITHIN, or use FFILL, BFILL, NEAREST or LINEAR. MAX GAP leaves long gaps empty."
            raise self.source.error(word, f"{method.name} cannot have WITHIN", hint)
        if method is Method.LINEAR and column.type and column.type.kind not in NUMBERS:
            message = f"LINEAR needs a numeric column, but {column.sql} is {column.type.sql}"
            raise self.source.error(word, message, "Use FFILL, BFILL or CONSTANT, or cast it in a subquery.")
        value = (
            values.constant(self.source, constant, column.sql, column.type, self._is_outer)
            if constant
            else None
        )
        within = axis.distance(fill.within, "WITHIN", self._is_outer) if fill.within else None
        return ir.Fill(column, method, value, within)

    def _appended(self, token: Token | None, keyword: str, type_: ir.Type | None) -> Column | None:
        if token is None:
            return None
        identity = names.identity(token, self.syntax)
        if identity in self.passed_on or identity in self.roles:
            owner = "the input" if identity in self.passed_on else "the result"
            message = f"{owner} already has a column {self._written(token).sql}"
            raise self.source.error(token, message, f"Choose another name: {keyword} AS name.")
        self.roles[identity] = "appended"
        return self._written(token, type_)

    def _identity(self, name: Token) -> str:
        return names.identity(name, self.syntax)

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
