"""Runs one page's Jinja in the sandbox, and collects every mistake with its file and line."""

import re
import traceback
from collections.abc import Callable, MutableMapping
from functools import reduce
from typing import Any

from jinja2 import BaseLoader, Environment, Template, TemplateSyntaxError, Undefined, UndefinedError, nodes
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release, is_data, resolve
from nablaframe.publish.compiled import CompiledTemplates
from nablaframe.publish.figures.scripts import shipped_text
from nablaframe.publish.formula import FormulaError, describe, evaluate
from nablaframe.publish.sitefiles import placed, read_text
from nablaframe.publish.slots import Slots, compact
from nablaframe.publish.template import limits, numbers, operators, rows
from nablaframe.publish.template.lookup import Folder, Missing, glob, look_up
from nablaframe.publish.template.printing import Printer
from nablaframe.publish.template.repair import BRACES, FAILED, repaired
from nablaframe.publish.template.rewrite import ClaimTag, LazyGenerator, Rewriter
from nablaframe.publish.template.source import Expanded, prepare, unmarked
from nablaframe.publish.template.values import Flat, Value, known, lift, plain, refuse

_REPORTED = "reported already"  # the hint of what a failed `{% set %}` leaves, so that its uses add no findings
_METHODS = ("items", "keys", "values")
_TEXT_METHODS = ("startswith", "endswith", "split", "strip", "replace", "removeprefix", "removesuffix")
_TEXT_FILTERS = ("upper", "lower", "title", "capitalize", "replace", "trim", "indent")


class _Loader(BaseLoader):
    def load(self, environment: Environment, name: str, globals: MutableMapping[str, Any] | None = None) -> Template:
        assert isinstance(environment, Sandbox)
        file = f"site/{name}"
        environment.loaded.add(name)
        text = environment.slots.adopt(shipped_text(name) or read_text(environment.release.report, file))
        bucket = environment.compiled.get_bucket(environment, file, None, text)
        if bucket.code is None:
            found = len(environment.findings)
            tree = Rewriter(environment, file).visit(environment.parse_or_repair(prepare(text), file))
            bucket.code = environment.compile(tree, file, file)
            if len(environment.findings) == found:  # a repaired text must report its mistakes again
                environment.compiled.set_bucket(bucket)
        return Template.from_code(environment, bucket.code, globals or {})


def _text_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(thing: Any, *arguments: Any, **named: Any) -> Any:
        if not isinstance(text := thing if isinstance(thing, str) else plain(thing), str):
            refuse(f"{lift(thing).label} is not text.")
        limits.check_growth(text, name, plain(arguments), plain(named))
        changed = function(unmarked(text), *plain(arguments), **plain(named))
        return known(changed) if isinstance(thing, Value) else changed

    return apply


def _text_method(text: Any, method: str, arguments: tuple[Any, ...]) -> Any:
    limits.check_growth(plain(text), method, plain(arguments), {})
    result = getattr(plain(text), method)(*plain(arguments))
    return [known(part) for part in result] if isinstance(result, list) else known(result)


def _on_data(test: Any) -> Callable[..., Any]:
    return lambda thing, *arguments: test(thing if isinstance(thing, Undefined) else plain(thing), *plain(arguments))


class Sandbox(SandboxedEnvironment):
    code_generator_class = LazyGenerator
    intercepted_binops = frozenset(SandboxedEnvironment.default_binop_table)
    intercepted_unops = frozenset("-")
    compare, connect = staticmethod(operators.compare), staticmethod(operators.connect)
    negate, refuse = staticmethod(operators.negate), staticmethod(refuse)

    def __init__(self, release: Release, slots: Slots, ev: Folder, anonymous: bool) -> None:
        super().__init__(
            loader=_Loader(), extensions=[ClaimTag, "jinja2.ext.do", "jinja2.ext.loopcontrols"], undefined=Missing,
            optimized=False, keep_trailing_newline=True,
        )  # fmt: skip
        self.release, self.slots, self.printer = release, slots, Printer(release, slots)
        self.findings: list[Finding] = []
        self.loaded: set[str] = set()
        self.compiled = CompiledTemplates()
        self.budget = limits.Budget()
        self._stopped_at = ""
        self.join = self.printer.join
        text_filters = {**{name: JINJA_FILTERS[name] for name in _TEXT_FILTERS}, "replace": str.replace}
        self.filters = {
            **{name: _text_filter(name, function) for name, function in text_filters.items()},
            **rows.FILTERS,
            **numbers.FILTERS,
            "join": self.printer.join,
            "string": self.printer.show,
            "literal": self.printer.literal,
        }
        self.tests = {name: _on_data(test) for name, test in self.tests.items() if name not in ("filter", "test")}
        self.globals = {
            **{name: self.globals[name] for name in ("range", "dict", "namespace")},
            "ev": ev,
            FAILED: Missing(hint=_REPORTED),
            "anonymous": anonymous,
            "glob": lambda pattern: glob(release, slots.exact(plain(pattern))),
            "zip": lambda *lists: list(zip(*lists, strict=True)),
            "table": self.printer.table,
        }

    def expand(self, name: str) -> Expanded | None:
        """The page `site/NAME` as Markdown, or None if a mistake stopped it."""
        file = f"site/{name}"
        try:
            with limits.watched(lambda: sum(entry.size for key, entry in self.release.files.items() if is_data(key))):
                marked = self.attempt(lambda: self.get_template(name).render(), file)
        except limits.Exhausted as error:
            remedy = "Look for a loop or a macro that runs away. Summarise large data in a script."
            self.findings.append(Finding(self._stopped_at or file, str(error), remedy))
            return None
        return None if isinstance(marked, Undefined) else Expanded.of(marked, file)

    def parse_or_repair(self, text: str, file: str) -> nodes.Template:
        try:
            return self.parse(text, file, file)
        except TemplateSyntaxError as first:
            mended, findings = repaired(self, text, file)
            try:
                tree = self.parse(mended, file, file)
            except TemplateSyntaxError:
                raise first from None
            if not findings:
                raise
            self.findings += findings
            return tree

    def get_template(self, *arguments: Any, **named: Any) -> Template:
        self.budget.spend("macro calls and includes")
        return super().get_template(*arguments, **named)

    def select_template(self, names: Any, *arguments: Any, **named: Any) -> Template:
        refuse("An include names one file.")

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return super().is_safe_attribute(obj, attr, value) and not limits.is_padding(obj, attr)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        """Jinja offers here each attribute that a template reads, and so each method of a text."""
        safe, owner = super().wrap_str_format(value), getattr(value, "__self__", None)
        if not isinstance(owner, str) or value.__name__ not in ("replace", "join", "format", "format_map"):
            return safe

        def bounded(*arguments: Any, **named: Any) -> Any:
            limits.check_growth(owner, value.__name__, arguments, named)
            return (safe or value)(*arguments, **named)

        return bounded

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        if isinstance(function, Macro | LoopContext):
            self.budget.spend("macro calls and includes")
        return super().call(context, function, *arguments, **named)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if not isinstance(obj, Value | Folder):
            return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)
        if isinstance(plain(obj), str) and attribute in _TEXT_METHODS:
            return lambda *arguments: _text_method(obj, attribute, arguments)
        found = look_up(obj, attribute)
        if isinstance(found, Missing) and attribute in _METHODS:
            return lambda: self.filters[attribute](obj)
        if isinstance(found, Missing) and attribute == "get":
            return lambda key, otherwise=None: rows.default(self.getitem(obj, key), otherwise)
        return found

    def getitem(self, obj: Any, argument: Any) -> Any:
        key = self.slots.exact(argument) if isinstance(argument, str) else plain(argument)
        return look_up(obj, key) if isinstance(obj, Value | Folder) else super().getitem(obj, key)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return operators.arithmetic(operator, left, right)

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return numbers.elementwise("neg", arg) if isinstance(arg, Value) else -arg

    def attempt(self, expression: Callable[[], Any], where: str) -> Any:
        """The expression's value; or, having noted why there is none, a stand-in that lets the page go on."""
        outer, self.printer.where = self.printer.where, where
        try:
            return expression()
        except UserError as error:
            self.findings += placed(error, _place(error, where))
        except TemplateSyntaxError as error:
            self.findings.append(
                Finding(f"{error.name}:{error.lineno}" if error.name else where, f"{error.message}.", BRACES)
            )
        except limits.Exhausted:
            self._stopped_at = self._stopped_at or where
            raise
        except Exception as error:  # an author's expression can raise anything
            if str(error) != _REPORTED:
                self.findings.append(Finding(_place(error, where), _explain(error)))
        finally:
            self.printer.where = outer
        return Missing(hint=_REPORTED)

    def show_at(self, expression: Callable[[], Any], where: str) -> Any:
        def show() -> str:
            text = self.printer.show(expression())
            self.budget.spend("characters", self.slots.length(text))
            return text

        return rows.default(self.attempt(show, where), "…")

    def show_steps(self, thing: Any, steps: str, where: str) -> Any:
        """Each step is `.key` or `filter,number,…`."""

        def take(found: Any, step: str) -> Any:
            name, *digits = step.split(",")
            return (
                self.getattr(found, name[1:]) if name[0] == "." else self.call_filter(name, found, [*map(int, digits)])
            )

        return self.show_at(lambda: reduce(take, steps.split(), thing), where)

    def wrote_at(self, length: Callable[[], int], where: str) -> str:
        self.attempt(lambda: self.budget.spend("characters", length()), where)
        return ""

    def members_at(self, expression: Callable[[], Any], where: str) -> Any:
        def members() -> list[Any]:
            found = list(expression())
            self.budget.spend("rounds of loops", len(found))
            return found

        return rows.default(self.attempt(members, where), [])

    def truth_at(self, expression: Callable[[], Any], where: str) -> Any:
        return rows.default(self.attempt(lambda: bool(expression()), where), False)

    def claim(self, condition: Callable[[], Any], where: str, caller: Callable[[], str]) -> Any:
        def check() -> str:
            value = lift(condition())
            flat = Flat.of(value.term)
            if not isinstance(value.raw, bool):
                refuse("A claim's condition must be true or false.", "Compare the value with something, or use `all`.")
            if not value:
                inputs = [resolve(self.release.data(ref.file), ref.pointer) for ref in flat.refs]
                read = ", ".join(map(str, flat.refs[:4])) + ", …" * (len(flat.refs) > 4)
                problem = f"The claim is false: {_with_values(flat.formula, inputs)}" + (
                    f" (from {read})." if read else "."
                )
                self.findings.append(Finding(where, problem, "Change the sentence to what the evidence shows."))
            elif not flat.refs:
                refuse("This claim reads no evidence.", "Build its condition from `ev` values.")
            return self.printer.claim(value, body)

        body = caller()
        return rows.default(self.attempt(check, where), body)


def _with_values(formula: Any, inputs: list[Any]) -> str:
    """A condition whose operands are worked out, as in `0.87 > 0.91`."""
    match formula:
        case ["and" | "or" as op, left, right]:
            return f"{_with_values(left, inputs)} {op} {_with_values(right, inputs)}"
        case [str(op), *operands] if op != "ev":
            names = [compact(evaluate(operand, inputs))[:80] for operand in operands]
            return describe([op, *(["ev", place] for place in range(len(names)))], names)
    return compact(evaluate(formula, inputs))


def _place(error: Exception, where: str) -> str:
    """`where`, if it has a line. Otherwise the innermost line of a template in the traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith("site/")]
    return f"{frames[-1].filename}:{frames[-1].lineno}" if frames and where.endswith(".md") else where


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "This is nested too deeply, or includes itself."
    if isinstance(error, UndefinedError):
        return re.sub(r"^'(\w+)' is undefined$", _undefined, str(error))
    return f"This cannot be worked out: {error}." if isinstance(error, FormulaError) else f"{str(error).rstrip('.')}."


def _undefined(match: re.Match[str]) -> str:
    name = "count" if match[1] == "len" else match[1]
    filter_ = f" For the filter, write `x | {name}`." if name in rows.FILTERS or name in numbers.FILTERS else ""
    return f"`{match[1]}` is not defined.{filter_ or ' Evidence is reached through `ev`.'}"
