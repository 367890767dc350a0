"""Small pieces of SQL that are the same on every engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fdt.sqlgen.dialects import Dialect

ZERO, ONE, NEVER = "0e0", "1e0", "FALSE"
# Engines evaluate a + b + c by recursion, so a longer sum is bracketed into groups.
LONGEST_SUM = 16
# A CASE tries its arms one by one, so a longer one is cut into halves.
MOST_ARMS = 32
# Stands for a line break until `finished`, so that indenting leaves those inside literals alone.
BREAK = "\0"


def indented(text: str) -> str:
    return "  " + text.replace(BREAK, BREAK + "  ")


def lines(*parts: str) -> str:
    return BREAK.join(parts)


def finished(statement: str) -> str:
    return statement.replace(BREAK, "\n")


def call(function: str, arguments: Sequence[str]) -> str:
    """LEAST, GREATEST or COALESCE, which some engines refuse for a single argument."""
    if len(arguments) == 1:
        return arguments[0]
    if any(BREAK in argument for argument in arguments):
        return lines(f"{function}(", indented(f",{BREAK}".join(arguments)), ")")
    return f"{function}({', '.join(arguments)})"


def bracketed(expression: str) -> str:
    return lines("(", indented(expression), ")") if BREAK in expression else f"({expression})"


def added(terms: Sequence[str], separator: str = " + ") -> str:
    while len(terms) > LONGEST_SUM:
        starts = range(0, len(terms), LONGEST_SUM)
        terms = [bracketed(separator.join(terms[i : i + LONGEST_SUM])) for i in starts]
    return separator.join(terms) or ZERO


def case(arms: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
    """A searched CASE on one line."""
    whens = "".join(f"WHEN {condition} THEN {value} " for condition, value in arms)
    if not arms:
        return otherwise or "NULL"
    return f"CASE {whens}END" if otherwise is None else f"CASE {whens}ELSE {otherwise} END"


def tall_case(arms: Sequence[tuple[str, str]], otherwise: str) -> str:
    """A searched CASE with a line for each arm."""
    if not arms:
        return otherwise
    whens = [f"WHEN {condition} THEN {value}" for condition, value in arms]
    return lines("CASE", indented(lines(*whens, f"ELSE {otherwise}")), "END")


def among(subject: str, literals: Sequence[str], negated: bool = False) -> str:
    """Whether the subject is one of the literals. It is never true of NULL."""
    if not literals:
        return f"{subject} IS NOT NULL" if negated else NEVER
    if len(literals) == 1:
        return f"{subject} {'<>' if negated else '='} {literals[0]}"
    return f"{subject} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"


def lookup(subject: str, values: Mapping[int, str]) -> str:
    """The value for the subject, which is always one of the keys. They ascend."""
    keys_of: dict[str, list[str]] = {}
    for key, value in values.items():
        keys_of.setdefault(value, []).append(str(key))
    if len(keys_of) > MOST_ARMS:
        items, half = list(values.items()), len(values) // 2
        lower, upper = lookup(subject, dict(items[:half])), lookup(subject, dict(items[half:]))
        return tall_case([(f"{subject} < {items[half][0]}", lower)], upper)
    commonest = max(reversed(keys_of), key=lambda value: len(keys_of[value]))
    del keys_of[commonest]
    return tall_case([(among(subject, keys), value) for value, keys in keys_of.items()], commonest)


@dataclass
class Steps:
    """A query as a chain of named steps, each of which reads the one before it."""

    dialect: Dialect
    source: str  # the FROM clause of the next step
    carried: list[str] = field(default_factory=list)  # columns that every step hands on
    _written: list[str] = field(default_factory=list)

    def add(
        self, name: str, comment: str, columns: Sequence[str], *, once: bool, clauses: str = ""
    ) -> None:
        """With `once`, the columns are computed one time however often later steps use them."""
        ending = [clause for clause in (clauses, self.dialect.fence if once else "") if clause]
        body = lines(f"-- {comment}", self._select([*self.carried, *columns]), *ending)
        self.source = f"fdt_{name}"
        self._written.append(f"{self.source} AS {bracketed(body)}")

    def result(self, columns: Sequence[str], clauses: str = "") -> str:
        steps = ["WITH " + f",{BREAK}".join(self._written)] if self._written else []
        return finished(lines(*steps, self._select(columns), *filter(None, [clauses])))

    def _select(self, columns: Sequence[str]) -> str:
        return lines("SELECT", indented(f",{BREAK}".join(columns)), f"FROM {self.source}")
