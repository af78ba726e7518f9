"""A value in a template, which remembers how it follows from the evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from jinja2 import Undefined

from nablaframe.errors import UserError
from nablaframe.publish.formula import MAX_DEPTH, FormulaError, apply
from nablaframe.publish.refs import Ref


def refuse(problem: str, remedy: str = "") -> NoReturn:
    """Stop this expression. The renderer adds the file and line."""
    raise UserError.at("", problem, remedy)


@dataclass(frozen=True)
class Known:
    """Something that the evidence says but no pointer reaches, such as a key or a file's name."""

    value: Any


class Joined(str):
    """Text with values in it. It prints with their markup, and compares as `exact`."""

    exact: str


class Opaque:
    """The term of an author's dict or of a folder: its members have formulas, and it has none."""


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    raw: Any
    term: Any  # a formula whose arrays are tuples, with a Ref or a Known at each leaf that came from evidence
    spec: str = ""
    member: Callable[[Any], Any] | None = None  # finds a member's own, shorter formula
    size: Any = None  # the term for how many members passed a test, where `term` lists only those that did
    words: tuple[str, ...] = ()  # to stand around the members, as in "3 to 5"
    name: str = ""  # for LaTeX

    def child(self, key: Any) -> Any:
        if isinstance(self.raw, list) and key < 0:
            key += len(self.raw)
        if self.member:
            found = self.member(key)
            return replace(found, spec=self.spec) if self.spec and isinstance(found, Value) else found
        term = self.term.child(key) if isinstance(self.term, Ref) else ("get", self.term, key)
        return Value(self.raw[key], term, self.spec)

    @property
    def is_listed(self) -> bool:
        """Whether the formula spells out each member."""
        return isinstance(self.term, tuple) and self.term[0] == "list"

    def subset(self, places: list[int], term: Any, size: Any = None) -> "Value":
        """The members at `places`, which `term` computes."""
        if self.is_listed:
            term = ("list", *(self.term[place + 1] for place in places))
        raw = [self.raw[place] for place in places]
        return Value(raw, term, self.spec, lambda i: self.child(places[i]), size if self.is_listed else None)

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.raw, dict):
            return map(known, self.raw)
        if not isinstance(self.raw, list):
            refuse(f"{self.label} is a single value, not a list.")
        return map(self.child, range(len(self.raw)))

    def __getitem__(self, cut: slice) -> "Value":
        start, stop, step = (plain(bound) for bound in (cut.start, cut.stop, cut.step))
        if isinstance(self.raw, str):
            return known(self.raw[start:stop:step])
        places = list(range(len(self.raw))[start:stop:step])
        return (
            self.subset(places, ("slice", self.term, start, stop)) if step is None else lift([*map(self.child, places)])
        )

    def __len__(self) -> int:
        return len(self.raw)

    def __bool__(self) -> bool:
        if isinstance(self.raw, list) and self.raw and all(isinstance(item, bool) for item in self.raw):
            refuse("A list of true and false is neither.", "Use `any` or `all`.")
        return bool(self.raw)

    def __eq__(self, other: object) -> bool:
        return bool(self.raw == plain(other))

    def __hash__(self) -> int:
        return hash(self.raw)

    def __index__(self) -> int:
        return self.raw if isinstance(self.raw, int) else int(str(self))

    def __str__(self) -> str:
        refuse(
            f"Here {self.label} would lose its link to the evidence.",
            "Format it with `digits` or `pct`, and join text with ~.",
        )

    def __format__(self, spec: str) -> str:
        return str(self)

    @property
    def label(self) -> str:
        refs = Flat.of(self.term).refs if isinstance(self.term, tuple | Ref) and not self.is_listed else ()
        if isinstance(self.term, Ref):
            return str(self.term).removesuffix("#")
        return f"the value derived from {refs[0]}" if refs else "this value"


def known(raw: Any) -> Value:
    return Value(raw, Known(raw))


def plain(thing: Any) -> Any:
    """`thing` with every tracked value in it replaced by its data."""
    match thing:
        case Value():
            return thing.raw
        case Joined():
            return thing.exact
        case Undefined():
            thing._fail_with_undefined_error()
        case list() | tuple() | range():
            return [plain(item) for item in thing]
        case dict():
            return {plain(key): plain(item) for key, item in thing.items()}
    return thing


def lift(thing: Any) -> Value:
    """Anything that a template holds, as a tracked value."""
    match thing:
        case Value():
            return thing
        case Joined():
            return known(thing.exact)
        case list() | tuple() | range():
            members = [lift(item) for item in thing]
            return Value([m.raw for m in members], ("list", *(m.term for m in members)), member=thing.__getitem__)
        case str() | int() | float() | None:
            return Value(thing, thing)
    return Value(plain(thing), Opaque)


def derive(op: str, *arguments: Any, spec: str = "") -> Value:
    values = [lift(argument) for argument in arguments]
    try:
        raw = apply(op, *(value.raw for value in values))
    except FormulaError as error:
        read = [_culprit(value).label for value in values if isinstance(value.term, tuple | Ref)]
        refuse(f"This cannot be worked out{' from ' * bool(read)}{' and '.join(read)}: {error}.", _remedy(values))
    return Value(raw, (op, *(value.term for value in values)), spec)


def _remedy(values: list[Value]) -> str:
    lists = [value.raw for value in values if isinstance(value.raw, list)]
    if any(None in items for items in lists):
        return 'To leave out empty cells, put `| select("number")` first.'
    return "If `where` chose its rows, check how the values are spelled." if [] in lists else ""


def _culprit(value: Value) -> Value:
    """A list's first gap, if it has one."""
    gaps = (
        (i for i, item in enumerate(value.raw) if item is None or item != item) if isinstance(value.raw, list) else ()
    )
    return next((lift(value.child(i)) for i in gaps), value)


def is_tracked(thing: Any) -> bool:
    return isinstance(thing, Value) or (isinstance(thing, list | tuple) and any(map(is_tracked, thing)))


@dataclass(frozen=True)
class Flat:
    """A term as the page carries it: a JSON formula over a list of refs."""

    formula: Any
    refs: tuple[Ref, ...]
    from_evidence: bool

    @classmethod
    def of(cls, term: Any) -> "Flat":
        places: dict[Ref, int] = {}
        met: list[Known] = []

        def walk(term: Any, depth: int) -> Any:
            if isinstance(term, Ref):
                return ["ev", places.setdefault(term, len(places))]
            if isinstance(term, Known):
                met.append(term)
                return term.value
            if term is Opaque:
                refuse("This is an object or a folder, not a single value.", "Name one of its keys.")
            if not isinstance(term, tuple):
                return term
            if depth >= MAX_DEPTH:
                refuse(
                    f"This value takes more than {MAX_DEPTH} nested steps.", "Collect a list, and use `sum` or `mean`."
                )
            return [walk(part, depth + 1) for part in term]

        formula = walk(term, 0)
        return cls(formula, tuple(places), bool(places or met))
