"""Finds the outer conditions that keep or drop whole partitions, so that they can reach an index."""

from __future__ import annotations

from collections.abc import Mapping

from gfc.front.lex import names
from gfc.front.lex.source import Is, Source, Token, Tokens, key_at, keys, split, unbracket
from gfc.front.parse.outline import Join, Select

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=")


def partition_filter(
    source: Source, select: Select, join: Join, columns: Mapping[str, str], has_positional: bool
) -> str | None:
    """`columns` gives each partition column's SQL by identity. `join` holds the filled relation."""
    where = select.sections.get("WHERE", ())[1:]
    # ASOF and POSITIONAL joins pick other partners when rows are taken away.
    reorders = any(word in ("ASOF", "POSITIONAL") for other in select.joins for word in other.words)
    extras = any(other.item.extras for other in select.joins) or join.item.renames
    if not where or reorders or extras or "SAMPLE" in keys(select.sections.get("", ())):
        return None
    # The right side of these has no columns in WHERE, so a name there is another relation's.
    if "SEMI" in join.words or "ANTI" in join.words or any(token.is_jinja for token in select.tokens):
        return None
    finder = _Finder(source, select, join, columns, has_positional)
    return " AND ".join(finder.conjuncts(where)) or None


def _split_logic(tokens: Tokens, word: str) -> list[list[Token]]:
    """Splits at AND or OR, but not inside CASE or at the AND of a BETWEEN."""
    parts: list[list[Token]] = [[]]
    cases = betweens = 0
    for token in tokens:
        cases += {"CASE": 1, "END": -1}.get(token.key, 0) if cases or token.key == "CASE" else 0
        if not cases and token.key == "BETWEEN":
            betweens += 1
        elif not cases and token.key == "AND" and betweens:
            betweens -= 1
        elif not cases and token.key == word:
            parts.append([])
            continue
        parts[-1].append(token)
    return parts


class _Finder:
    """Every comparison here rejects NULL, so it is safe on either side of an outer join too."""

    def __init__(
        self, source: Source, select: Select, join: Join, columns: Mapping[str, str], has_positional: bool
    ) -> None:
        self.source = source
        self.columns = columns
        self.has_positional = has_positional
        self.label = join.item.label and names.identity(join.item.label, source.syntax)
        self.shares_names = any(
            "NATURAL" in j.words or key_at(j.condition, 0) == "USING" for j in select.joins
        )

    def conjuncts(self, tokens: Tokens) -> list[str]:
        tokens = unbracket(tokens)
        choices = _split_logic(tokens, "OR")
        if len(choices) > 1:
            found = [" AND ".join(self.conjuncts(choice)) for choice in choices]
            return [f"({' OR '.join(found)})"] if all(found) else []
        parts = _split_logic(tokens, "AND")
        if len(parts) > 1:
            return [conjunct for part in parts for conjunct in self.conjuncts(part)]
        comparison = self._comparison(tokens)
        return [comparison] if comparison else []

    def _comparison(self, tokens: Tokens) -> str | None:
        _, end = names.dotted(tokens)
        rest = tokens[end:]
        words = keys(rest)
        if column := self._column(tokens[:end]):
            values: list[Tokens] = []
            if words[:1] and words[0] in _COMPARISONS:
                values = [rest[1:]]
            elif words == ["IN", "("]:
                values = [*split(rest[1].inner)]
            elif words[:1] == ["BETWEEN"] and words.count("AND") == 1:
                values = [*split(rest[1:], "AND")]
            if values and all(map(self._is_constant, values)):
                return f"{column} {self.source.raw(rest)}"
        for at, token in enumerate(tokens[:3]):
            is_reversed = token.key in _COMPARISONS and self._is_constant(tokens[:at])
            if is_reversed and (column := self._column(tokens[at + 1 :])):
                return f"{self.source.raw(tokens[: at + 1])} {column}"
        return None

    def _column(self, tokens: Tokens) -> str | None:
        parts = [names.identity(part, self.source.syntax) for part in names.column_parts(tokens)]
        is_ours = parts[:-1] == [self.label] or (len(parts) == 1 and not self.shares_names)
        return self.columns.get(parts[-1]) if is_ours else None

    def _is_constant(self, tokens: Tokens) -> bool:
        if key_at(tokens, 0) in ("-", "+", "DATE", "TIMESTAMP", "UUID"):
            tokens = tokens[1:]
        if len(tokens) == 3 and tokens[1].key == "::" and tokens[2].kind is Is.WORD:
            tokens = tokens[:1]
        if len(tokens) != 1:
            return False
        # SQLite numbers a `?` after the parameters before it, so none may move then.
        is_parameter = tokens[0].kind is Is.PARAMETER and not self.has_positional
        return is_parameter or tokens[0].kind in (Is.STRING, Is.NUMBER) or tokens[0].key in ("TRUE", "FALSE")
