"""Reads one item of a FROM clause: what it selects from, and under which alias."""

from __future__ import annotations

from gfc.front.lex.names import dotted, is_relation_tag
from gfc.front.lex.source import Is, Token, Tokens, key_at, split, word_set

JOIN_WORDS = word_set("ANTI ASOF CROSS FULL INNER LEFT NATURAL OUTER POSITIONAL RIGHT SEMI")
# Words that may follow a relation, and so are not its alias.
_FOLLOWERS = JOIN_WORDS | word_set(
    "AS EXCEPT FETCH FOR FROM GROUP HAVING INTERSECT INTO JOIN LATERAL LIMIT NOT OFFSET ON ORDER "
    "RETURNING SELECT TABLESAMPLE UNION USING WHEN WHERE WITH"
)
# These are an alias only if nothing that they would introduce comes next.
_SOFT_FOLLOWERS = word_set(
    "AT CLUSTER DISTRIBUTE INDEXED INSERT MINUS PIVOT QUALIFY SORT TIMESTAMP UNPIVOT VERSION WINDOW"
)


def alias_at(tokens: Tokens, index: int) -> tuple[Token | None, int]:
    """Reads `[AS] alias`. Returns the alias, if any, and the index after it."""
    has_as = key_at(tokens, index) == "AS" and key_at(tokens, index + 1) != "OF"
    at = index + has_as
    if at >= len(tokens) or not (tokens[at].is_name or tokens[at].kind is Is.STRING):
        return None, index
    key, following = tokens[at].key, key_at(tokens, at + 1)
    if not has_as:
        ends = at + 1 == len(tokens) or following in (",", "ON", "USING", "WHERE", "JOIN", "GROUP", "ORDER")
        if key in _FOLLOWERS or (key in _SOFT_FOLLOWERS and not ends):
            return None, index
        if (key, following, key_at(tokens, at + 2)) == ("GAP", "FILL", "("):
            return None, index
    return tokens[at], at + 1


class Item:
    """A table, view, CTE, subquery, table function, bracketed join or filled relation."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.alias: Token | None = None
        self.renames: list[Token] = []  # the alias's column list
        index = 0
        if key_at(tokens, 1) == ":":  # DuckDB's `alias: relation`
            self.alias, index = tokens[0], 2
        if key_at(tokens, index) in ("LATERAL", "ONLY") and len(tokens) > index + 1:
            index += 1
        self.name, end = dotted(tokens, index)
        self.is_call = False
        self.body: Token | None = None  # the brackets, or the filled relation
        if key_at(tokens, index) in ("VALUES", "ROWS") and "(" in (key_at(tokens, index + n) for n in (1, 2)):
            self.name, self.is_call, end = [], True, index + 1
            while key_at(tokens, end) in ("(", ",", "FROM"):
                end += 1
        elif self.name and key_at(tokens, end) == "(":
            self.is_call, end = True, end + 1
        elif not self.name and index < len(tokens) and (tokens[index].key == "(" or tokens[index].is_site):
            self.body, end = tokens[index], index + 1
        self.site = self.body if isinstance(self.body, Found) else None
        self.head = tokens[:end]  # all before the alias
        self.is_valid = bool(self.name or self.body or self.is_call)
        self.extras: list[Token] = []  # TABLESAMPLE, PIVOT, WITH ORDINALITY and the like
        self._read_rest(end)

    def _read_rest(self, index: int) -> None:
        tokens = self.tokens
        while index < len(tokens):
            may_be_alias = index == len(self.head) or tokens[index].key == "AS"
            follows_extra = tokens[index - 1].key in ("(", "ORDINALITY") and tokens[index].key != "REPEATABLE"
            alias, end = alias_at(tokens, index) if may_be_alias or follows_extra else (None, index)
            if alias:
                self.alias, index = alias, end
                if key_at(tokens, index) == "(":
                    self.renames = [part[0] for part in split(tokens[index].inner) if part]
                    index += 1
            else:
                self.extras.append(tokens[index])
                index += 1

    @property
    def label(self) -> Token | None:
        """The name that qualifies its columns."""
        if self.alias or not self.site:
            return self.alias or (self.name[-1] if self.name else None)
        return self.site.relation.label

    @property
    def is_subquery(self) -> bool:
        if self.body is None or self.site:
            return False
        inner = self.body.inner
        is_macro = bool(inner) and inner[0].templated and not is_relation_tag(inner[0].text)
        return self.body.is_query or (
            is_macro and not any(token.key == "JOIN" or token.is_site for token in inner)
        )

    @property
    def keeps_columns(self) -> bool:
        return not self.extras or self.extras[0].key in ("TABLESAMPLE", "INDEXED", "NOT")


class Found(Token):
    """A clause and the relation that it fills, as one token."""

    def __init__(self, relation: Item, clause: Tokens) -> None:
        super().__init__(Is.SITE, clause[0].start, clause[2].end)
        self.relation = relation
        self.clause = clause  # GAP, FILL and the brackets
        self.has_alias = False
        self.follows_condition = False  # its relation is a whole join, whose brackets are not in the text
        self.joins: list[str] = []  # the words that join it to the relation before it
        self.height = 0  # how many clauses deep its relation goes
