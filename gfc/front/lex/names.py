"""How names are compared and written on a target."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable

from gfc.front.lex.source import Is, Token, Tokens, key_at, word_set
from gfc.syntax import Syntax

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# Words that read as a value, not as a column.
VALUE_WORDS = word_set(
    "CURRENT_CATALOG CURRENT_DATE CURRENT_ROLE CURRENT_SCHEMA CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER "
    "FALSE LOCALTIME LOCALTIMESTAMP NULL SESSION_USER SYSTEM_USER TRUE USER"
)

# Words that some engine does not take as a bare column name.
_RESERVED = VALUE_WORDS | word_set(
    "ADD ALL ALTER ANALYSE ANALYZE AND ANTI ANY ARRAY AS ASC ASOF ASYMMETRIC AT AUTHORIZATION "
    "AUTOINCREMENT BETWEEN BINARY BOTH BY CALL CASE CAST CHECK COLLATE COLLATION COLUMN COLUMNS COMMIT "
    "CONCURRENTLY CONSTRAINT CREATE CROSS CUBE CURRENT DEFAULT DEFERRABLE DELETE DESC DESCRIBE DISTINCT "
    "DO DROP ELSE END ESCAPE EXCEPT EXECUTE EXISTS FETCH FILTER FOR FOREIGN FREEZE FROM FULL GENERATED "
    "GLOB GRANT GROUP GROUPING GROUPS HAVING ILIKE IN INDEX INDEXED INITIALLY INNER INSERT INTERSECT "
    "INTERVAL INTO IS ISNULL JOIN LAMBDA LATERAL LEADING LEFT LIKE LIMIT MAP MINUS NATURAL NOT NOTHING "
    "NOTNULL OFFSET ON ONLY OR ORDER OUTER OVER OVERLAPS PARTITION PIVOT PIVOT_LONGER PIVOT_WIDER PLACING "
    "POSITIONAL PRIMARY QUALIFY RAISE RANGE RECURSIVE REFERENCES RETURNING RIGHT ROLLUP ROW ROWS SELECT "
    "SEMI SET SHOW SIMILAR SOME STRUCT SUMMARIZE SYMMETRIC TABLE TABLESAMPLE THEN TIME TO TRAILING "
    "TRANSACTION TRY_CAST UNION UNIQUE UNKNOWN UNPACK UNPIVOT UPDATE USING VALUES VARIADIC VERBOSE WHEN "
    "WHERE WINDOW WITH WITHIN CURRENT_PATH DEALLOCATE EXTRACT JSON_ARRAY JSON_EXISTS JSON_OBJECT JSON_QUERY "
    "JSON_TABLE JSON_VALUE LISTAGG NORMALIZE PREPARE SKIP TRIM UESCAPE UNNEST"
)


def stored(token: Token, syntax: Syntax) -> str:
    """The name as the engine stores it."""
    folds = syntax.folds_names and token.kind is Is.WORD and not token.templated
    return token.text.translate(_ASCII_LOWER) if folds else token.text


def identity(name: Token | str, syntax: Syntax) -> str:
    """Equal for two names that the engine takes as the same."""
    text = name if isinstance(name, str) else stored(name, syntax)
    return text if syntax.folds_names else text.translate(_ASCII_LOWER)


def spell(name: str, syntax: Syntax) -> str:
    """A stored name as SQL: quoted only if it must be."""
    pattern = "[a-z_][a-z0-9_]*" if syntax.folds_names else "[A-Za-z_][A-Za-z0-9_]*"
    return name if re.fullmatch(pattern, name) and name.upper() not in _RESERVED else syntax.quote(name)


def dotted(tokens: Tokens, start: int = 0) -> tuple[list[Token], int]:
    """Reads `a.b.c`. Returns its parts, if any, and the index after it."""
    parts: list[Token] = []
    index = start
    while index < len(tokens) and (tokens[index].is_name or tokens[index].kind is Is.STRING):
        parts.append(tokens[index])
        start, index = index + 1, index + 2
        if key_at(tokens, start) != ".":
            break
    return parts, start


def column_parts(tokens: Tokens) -> list[Token]:
    """The parts of a plain column reference, or none if the tokens are anything else."""
    parts, end = dotted(tokens)
    is_plain = end == len(tokens) and all(part.is_name and not part.templated for part in parts)
    return parts if is_plain and parts and parts[0].key not in VALUE_WORDS else []


def nearest(word: str, choices: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    return [by_lower[match] for match in get_close_matches(word.lower()[:200], by_lower, count, cutoff)]


def either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def is_relation_tag(text: str) -> bool:
    return bool(re.fullmatch(r"\{\{[-+]?\s*(?:(?:ref|source)\s*\(.*\)|this)\s*[-+]?\}\}", text, re.DOTALL))


def of_model(text: str) -> str | None:
    """The table's name in dbt's `{{ ref('a') }}` or `{{ source('s', 'a') }}`."""
    quoted = re.findall(r"""[(,]\s*(['"])([\w .-]+)\1(?=\s*[,)])""", text)
    return quoted[-1][1] if quoted and is_relation_tag(text) and text.count("(") == 1 else None


def model_key(text: str) -> tuple[str, ...]:
    """The arguments of exactly `{{ ref('a') }}` or `{{ source('s', 'a') }}`, or none for any other text."""
    name = r"""\s*['"]([\w .-]+)['"]\s*"""
    call = re.fullmatch(rf"\{{\{{[-+]?\s*(?:ref\s*\({name}|source\s*\({name},{name})\)\s*[-+]?\}}\}}", text)
    return tuple(filter(None, call.groups())) if call else ()
