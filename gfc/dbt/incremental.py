"""Finds incremental filters that hide the gap between two batches from a clause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gfc.errors import CompileError
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, split, walk
from gfc.front.lex.tokens import read
from gfc.front.parse.clause import parse
from gfc.front.parse.scan import scan
from gfc.targets import load

_MICROBATCH = re.compile(r"""incremental_strategy["']?\s*[=:]\s*["']microbatch""")
_FLAG = re.compile(r"\{%[-+]?\s*set\s+(\w+)\s*=[^%]*\bis_incremental\b")
_LOSS = "the input of GAP FILL, so gaps between batches are not filled"
_HINT = "Give the clause every row, and limit its bounds or its result instead. See docs/dbt.md."


def find_partial_inputs(text: str, target: str) -> list[CompileError]:
    """Returns a warning for each filter that gives a clause only a part of a partition."""
    if "is_incremental" not in text and "microbatch" not in text:
        return []
    source = Source(text, load(target).syntax)
    # A flag stands for the call, as in `{% set later = is_incremental() %}`.
    words = "|".join(["is_incremental", *_FLAG.findall(text)])
    mention = re.compile(rf"\b(?:{words})\b|\{{\{{-?\s*this\b")
    offsets: set[int] = set()
    has_clause = False
    for statement in read(source, True):
        for site in scan(source, statement):
            has_clause = True
            partition = {column[-1].text.lower() for column in parse(source, site).partition}
            search = _Search(source, mention, _ctes(statement.tokens), partition)
            offsets.update(search.filters(site.relation.tokens))
    warnings = [
        source.error(at, f"this incremental filter cuts {_LOSS}", _HINT) for at in sorted(offsets)[:1]
    ]
    if has_clause and (strategy := _MICROBATCH.search(text)):
        warnings.append(source.error(strategy.start(), f"microbatch cuts {_LOSS}", _HINT))
    return warnings


@dataclass
class _Search:
    source: Source
    mention: re.Pattern[str]  # of is_incremental() or {{ this }}
    ctes: dict[str, list[Token]]
    partition: set[str]

    def filters(self, relation: Tokens) -> Iterator[int]:
        """Yields the offset of each filter in the relation, and in the CTEs that it reads."""
        pending = [relation]
        while pending:
            tokens = pending.pop()
            for index, token in enumerate(tokens):
                if key_at(tokens, index - 1) == "IN" and self._picks_partitions(
                    tokens[index - 2 : index + 1]
                ):
                    continue
                if token.inner:
                    pending.append(token.inner)
                elif token.is_jinja or token.templated:
                    if self.mention.search(self.source.raw([token])) and not self._is_safe(tokens, index):
                        yield token.start
                elif token.is_name:
                    pending += [body.inner for body in self.ctes.pop(token.text.lower(), [])]

    def _is_safe(self, tokens: Tokens, index: int) -> bool:
        """Whether the block that opens here holds one condition, which keeps or drops whole partitions."""
        rest = tokens[index + 1 : index + 8]
        end = next((at for at, token in enumerate(rest) if token.kind is Is.BLOCK), 0)
        return key_at(rest, 0) in ("WHERE", "AND") and self._picks_partitions(rest[1:end])

    def _picks_partitions(self, condition: Tokens) -> bool:
        """Whether the tokens are `column IN (...)` or `(column, ...) IN (...)`, of partition columns."""
        if keys(condition[-2:]) != ["IN", "("] or len(condition) < 3:
            return False
        if len(condition) > 3 and keys(condition[1:-3]) != ["."]:
            return False
        columns = condition[-3].inner or [condition[-3]]
        return all(column[-1].text.lower() in self.partition for column in split(columns) if column)


def _ctes(statement: Tokens) -> dict[str, list[Token]]:
    """Returns the bodies of `name [(columns)] AS [[NOT] MATERIALIZED] (...)`, at any depth."""
    ctes: dict[str, list[Token]] = {}
    for level in [statement, *(token.inner for token in walk(statement) if token.inner)]:
        tokens = [token for token in level if token.key not in ("NOT", "MATERIALIZED")]
        for index in range(1, len(tokens) - 1):
            if keys(tokens[index : index + 2]) == ["AS", "("]:
                name = tokens[index - 2 if tokens[index - 1].key == "(" else index - 1]
                ctes.setdefault(name.text.lower(), []).append(tokens[index + 1])
    return ctes
