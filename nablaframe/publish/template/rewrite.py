"""Rewrites Jinja's syntax tree, so that comparisons keep provenance and one mistake does not hide the next."""

from functools import reduce
from typing import Any

from jinja2 import Environment, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from nablaframe.publish.figures.block import suggest
from nablaframe.publish.template.source import mark_lines

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "in"}
_ARITHMETIC = (nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Pow)
_FORMATS = ("pct", "points", "digits", "sig", "sci", "signed", "commas")
_LAZY = "<lazy>"  # starts the name of a filter that no author can type


class LazyGenerator(CodeGenerator):
    """Jinja allows no new kinds of node, so a filter stands for `lambda: x`, or for `method(lambda: x, where)`."""

    def visit_Filter(self, node: nodes.Filter, frame: Frame) -> None:
        if not node.name.startswith(_LAZY) or node.node is None:
            super().visit_Filter(node, frame)
            return
        method, where = node.name.removeprefix(_LAZY), f"{self.name}:{node.lineno}"
        if node.args:
            self.write("environment.show_steps(")
            self.visit(node.node, frame)
            self.write(f", {node.args[0].as_const(frame.eval_ctx)!r}, {where!r})")
            return
        self.write(f"environment.{method}(lambda: " if method else "(lambda: ")
        self.visit(node.node, frame)
        self.write(f", {where!r})" if method else ")")


def _hook(name: str, *arguments: Any) -> nodes.Call:
    """A call to a method of the environment."""
    listed = [argument if isinstance(argument, nodes.Expr) else nodes.Const(argument) for argument in arguments]
    return nodes.Call(nodes.EnvironmentAttribute(name), listed, [], None, None)


def _lazy(expression: nodes.Node, method: str = "", line: int = 0) -> nodes.Filter:
    return nodes.Filter(expression, _LAZY + method, [], [], None, None, lineno=line)


def _as_steps(expression: nodes.Node, environment: Environment) -> nodes.Filter | None:
    """`ev.a.b | pct(0)` as a name and its steps. Most values are that plain, and Jinja compiles them slowly."""
    steps, node = [], expression
    while not isinstance(node, nodes.Name):
        match node:
            case nodes.Getattr():
                steps.append(f".{node.attr}")
            case nodes.Filter(node=nodes.Expr(), kwargs=[], dyn_args=None, dyn_kwargs=None) if (
                node.name in environment.filters and all(_is_digits(argument) for argument in node.args)
            ):
                steps.append(",".join([node.name, *(str(argument.as_const()) for argument in node.args)]))
            case _:
                return None
        node = node.node or node
    return nodes.Filter(node, _LAZY, [nodes.Const(" ".join(steps[::-1]))], [], None, None, lineno=expression.lineno)


def _is_digits(node: nodes.Expr) -> bool:
    return isinstance(node, nodes.Const) and type(node.value) is int


class ClaimTag(Extension):
    tags = {"claim"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        condition = _lazy(parser.parse_expression())
        body = parser.parse_statements(("name:endclaim",), drop_needle=True)
        return nodes.CallBlock(_hook("claim", condition, f"{parser.name}:{line}"), [], [], body, lineno=line)


class Rewriter(NodeTransformer):
    def __init__(self, environment: Environment, file: str) -> None:
        self.environment, self.file = environment, file

    def _guarded(self, hook: str, expression: nodes.Node) -> nodes.Filter:
        return _lazy(self.visit(expression), hook, expression.lineno)

    def visit_Output(self, node: nodes.Output) -> nodes.Output:
        length = 0
        for place, part in enumerate(node.nodes):
            if isinstance(part, nodes.TemplateData):
                length += len(part.data)
                part.data = mark_lines(part.data, self.file, part.lineno)
            elif isinstance(part, _ARITHMETIC) and isinstance(part.right, nodes.Filter) and part.right.name in _FORMATS:
                problem = (
                    f"`{part.right.name}` applies only to what follows the `{part.operator}`, and so does nothing."
                )
                refusal = _hook("refuse", problem, f"Write (a {part.operator} b) | {part.right.name}.")
                node.nodes[place] = _lazy(refusal, "show_at", part.lineno)
            else:
                node.nodes[place] = _as_steps(part, self.environment) or self._guarded("show_at", part)
        if length:
            node.nodes.append(_lazy(nodes.Const(length), "wrote_at", node.lineno))
        return node

    def _guard_field(self, node: nodes.Node, field: str, hook: str) -> nodes.Node:
        guarded = self._guarded(hook, getattr(node, field))
        setattr(node, field, None)
        self.generic_visit(node)
        setattr(node, field, guarded)
        return node

    def visit_Assign(self, node: nodes.Assign) -> nodes.Node:
        return self._guard_field(node, "node", "attempt")

    def visit_For(self, node: nodes.For) -> nodes.Node:
        return self._guard_field(node, "iter", "members_at")

    def visit_If(self, node: nodes.If) -> nodes.Node:
        return self._guard_field(node, "test", "truth_at")

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        if node.name in self.environment.filters or node.name == _LAZY or node.node is None:
            return self.generic_visit(node)
        advice = suggest(node.name, sorted(self.environment.filters))
        if node.name == "format":  # Jinja's own
            advice = f"Write `x | digits(2)`. The formats are {', '.join(_FORMATS)}."
        return _hook("refuse", f"There is no filter `{node.name}`.", advice)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        links: list[nodes.Call] = []
        for left, operand in zip([node.expr, *(operand.expr for operand in node.ops)], node.ops, strict=False):
            link = _hook("compare", _COMPARISONS[operand.op], left, operand.expr)
            links.append(_hook("negate", link) if operand.op == "notin" else link)
        return reduce(lambda left, right: _hook("connect", "and", left, _lazy(right)), links)

    def visit_And(self, node: nodes.BinExpr) -> nodes.Node:
        return _hook("connect", node.operator, self.visit(node.left), _lazy(self.visit(node.right)))

    visit_Or = visit_And

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        return _hook("negate", self.visit(node.node))

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _hook("join", nodes.List([self.visit(part) for part in node.nodes]))
