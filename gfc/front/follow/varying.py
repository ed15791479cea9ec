"""Says whether a relation's text leaves an engine free to give other rows each time that it runs."""

from __future__ import annotations

from gfc.front.lex import names
from gfc.front.lex.source import Token, Tokens, walk, word_set
from gfc.front.parse import items
from gfc.front.parse.outline import Cte
from gfc.syntax import Syntax

_PICKING_ROWS = word_set("LIMIT OFFSET OVER TABLESAMPLE")
# Any other word before a bracket may be a function that is random, or depends on the order of rows.
_STEADY = word_set(
    "ABS AVG CAST CEIL COALESCE CONCAT CONCAT_WS COUNT COUNT_IF DATE DATE_ADD DATE_FORMAT DATE_SUB "
    "DATE_TRUNC DATEDIFF DAY DECIMAL EXCEPT EXTRACT FILL FILTER FLOOR FROM_UNIXTIME FROM_UTC_TIMESTAMP "
    "GET_JSON_OBJECT GREATEST HOUR IF IFNULL INTERSECT LEAST LENGTH LOWER MAX MEDIAN MIN MINUTE MONTH NULLIF "
    "NUMERIC NVL PERCENTILE POWER REPLACE ROUND SQRT STDDEV SUBSTR SUBSTRING SUM TIME_BUCKET "
    "TIMESTAMP_MICROS TIMESTAMP_MILLIS TIMESTAMP_SECONDS TO_DATE TO_TIMESTAMP TO_UTC_TIMESTAMP TRIM TRUNC "
    "TRY_CAST UNION UPPER USING VALUES VARCHAR YEAR"
)


class Varying:
    def __init__(self, syntax: Syntax, ctes: list[Cte]) -> None:
        self.syntax = syntax
        self._ctes: set[str] = set()
        for cte in ctes:  # each comes after those that it reads
            if self.may_vary(cte.body.inner):
                self._ctes.add(names.identity(cte.name, syntax))

    def may_vary(self, tokens: Tokens) -> bool:
        return any(map(self._is_loose, walk(tokens))) or any(
            name.ends_operand and name.key not in _STEADY for name in items.before_brackets(tokens)
        )

    def _is_loose(self, token: Token) -> bool:
        if token.is_jinja and token.templated:  # a block only chooses among SQL that is in sight
            return not names.is_relation_tag(token.text)
        is_cte = token.is_name and names.identity(token, self.syntax) in self._ctes
        return is_cte or token.key in _PICKING_ROWS
