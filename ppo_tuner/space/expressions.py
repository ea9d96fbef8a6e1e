"""Turns a constraint's text into a function on intervals. The text is parsed, never run."""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.space import intervals as iv
from ppo_tuner.space.axes import Axis, InputAxis
from ppo_tuner.space.intervals import Interval, Operation
from ppo_tuner.space.rounded import written
from ppo_tuner.space.scales import Options, identity, is_number

_LONGEST = 2000  # characters
_DEEPEST = 200
_TEXT = 1e200  # other values than numbers are coded as multiples of this
_WORDS = {"true": True, "false": False, "null": None}  # as YAML and JSON spell them
_ARITHMETIC: dict[type, Operation] = {
    ast.Add: iv.add,
    ast.Sub: iv.subtract,
    ast.Mult: iv.multiply,
    ast.Div: iv.divide,
    ast.FloorDiv: iv.floor_divide,
    ast.Mod: iv.remainder,
    ast.Pow: iv.power,
}

Bounds = Callable[[Axis], Interval]


class ExpressionError(Exception):
    """What is wrong with a constraint; the caller adds its text."""


class Term(NamedTuple):
    evaluate: Callable[[Bounds], Interval]
    kind: Literal["truth", "number", "text"]
    mixed: tuple[Axis, ...] = ()  # those that it is computed from, and that may give no number


def _counts_as_number(value: Any) -> bool:
    return isinstance(value, bool) or is_number(value) or value in (math.inf, -math.inf)


def _constant(number: float) -> Term:
    value = iv.exactly(written(number))
    return Term(lambda bounds: value, "number")


def _combine(operation: Operation, terms: Sequence[Term], kind: Literal["truth", "number"]) -> Term:
    return Term(
        lambda bounds: reduce(operation, (term.evaluate(bounds) for term in terms)),
        kind,
        tuple(axis for term in terms for axis in term.mixed) if kind == "number" else (),
    )


def _gives_number(axis: Axis) -> Term:
    def evaluate(bounds: Bounds) -> Interval:
        low, high = (end.value for end in bounds(axis))
        return iv.truth((high < _TEXT) | (low == math.inf), (low < _TEXT) | (high == math.inf))

    return Term(evaluate, "truth")


def _of_numbers(comparison: Term, sides: Sequence[Term]) -> Term:
    """The comparison, made false where one of these sides meets text or null."""
    guards = [_gives_number(axis) for side in sides for axis in side.mixed]
    return _combine(iv.both, [comparison, *guards], "truth")


def _negated(term: Term) -> Term:
    return Term(lambda bounds: iv.negation(term.evaluate(bounds)), "truth")


def _depth(node: ast.AST) -> int:
    depth, level = 0, [node]
    while level:
        depth, level = depth + 1, [child for n in level for child in ast.iter_child_nodes(n)]
    return depth


class Expression:
    def __init__(self, text: str, known: Sequence[str] | None = None) -> None:
        """`known` are the names that it may use; None allows any. Raises ExpressionError."""
        if len(text) > _LONGEST:
            raise ExpressionError(f"it is over {_LONGEST} characters long. Split it.")
        # A name in backticks may hold any character; it is parsed as a stand-in.
        self._quoted: dict[str, str] = {
            f"_{n}_": name for n, name in enumerate(re.findall("`(.*?)`", text))
        }
        stand_ins = iter(self._quoted)
        try:
            source = re.sub("`.*?`", lambda _: next(stand_ins), " ".join(text.splitlines()))
            self._tree = ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError, StopIteration):
            raise ExpressionError("it cannot be read. Write it like 'a + b <= 10'.") from None
        if _depth(self._tree) > _DEEPEST:
            raise ExpressionError(f"it is nested more than {_DEEPEST} deep. Split it.")
        self._known = known
        self._codes: dict[str, float] = {}
        self.names = list(dict.fromkeys(self._names_in(self._tree)))
        if not self.names:
            raise ExpressionError("it names no parameter. Leave names without quotes.")

    def code(self, value: Any) -> float:
        """The number that stands for an option or a literal."""
        if _counts_as_number(value):
            return float(value)
        return self._codes.setdefault(identity(value), _TEXT * (len(self._codes) + 1))

    def _name(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute) and (outer := self._name(node.value)):
            return f"{outer}.{self._quoted.get(node.attr, node.attr)}"
        if isinstance(node, ast.Name) and (node.id not in _WORDS or node.id in (self._known or ())):
            return self._quoted.get(node.id, node.id)
        return None

    def _names_in(self, node: ast.AST) -> list[str]:
        if (name := self._name(node)) is None:
            parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
            return [name for part in parts for name in self._names_in(part)]
        if self._known is not None and name not in self._known:
            advice = did_you_mean(name, self._known, quote="`") or "Put text in quotes."
            raise ExpressionError(f"the space has no parameter {name!r}. {advice}")
        return [name]

    def bind(self, axes: Mapping[str, Sequence[Axis]]) -> Callable[[Bounds], Interval]:
        """Its truth, as a function. Each name has one axis, or those of an input choice."""
        self._axes = axes
        return self._term(self._tree, "truth").evaluate

    def bind_margin(self, axes: Mapping[str, Sequence[Axis]]) -> Callable[[Bounds], np.ndarray]:
        """By how much it holds at exact values, as a function: `a <= 5` holds by 5 - a.

        That is negative where it fails. What has no size, such as `in`, holds by 1 or by -1.
        """
        self._axes = axes
        return self._margin(self._tree)

    def _margin(self, node: ast.expr) -> Callable[[Bounds], np.ndarray]:
        match node:
            case ast.BoolOp(op, values):
                parts = [self._margin(value) for value in values]
                join = np.minimum if isinstance(op, ast.And) else np.maximum
                return lambda bounds: reduce(join, (part(bounds) for part in parts))
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._margin(operand)
                return lambda bounds: -inner(bounds)
            case ast.Compare(left, [ast.LtE() | ast.Lt() | ast.GtE() | ast.Gt() as op], [right]):
                sides = [self._term(right, "number"), self._term(left, "number")]
                step = 1 if isinstance(op, ast.LtE | ast.Lt) else -1
                gap = _combine(iv.subtract, sides[::step], "number")
                return lambda bounds: np.asarray(gap.evaluate(bounds).low.value)
            case ast.Compare(left, ops, others) if len(ops) > 1:
                links = zip([left, *others], ops, others, strict=False)
                chain: list[ast.expr] = [ast.Compare(a, [op], [b]) for a, op, b in links]
                return self._margin(ast.BoolOp(ast.And(), chain))
        truth = self._term(node, "truth")
        return lambda bounds: np.asarray(2.0 * truth.evaluate(bounds).low.value - 1)

    def check_texts(self, axes: Sequence[Axis]) -> None:
        """A misspelt option would make a comparison false without a word."""
        labels = [a.candidate for a in axes if isinstance(a, InputAxis)]
        labels += [label for a in axes if isinstance(a.scale, Options) for label in a.scale.labels]
        for node in ast.walk(self._tree):
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and ast.literal_eval(node) not in labels:
                raise ExpressionError(f"{ast.unparse(node)} is no option of its parameters.")

    def _term(self, node: ast.expr, wanted: Literal["truth", "number"] | None = None) -> Term:
        term = self._read(node)
        if wanted == "truth" and term.kind != "truth":
            raise ExpressionError(f"{ast.unparse(node)} is not true or false. Compare it.")
        if wanted == "number" and term.kind == "text":
            raise ExpressionError(f"{ast.unparse(node)} is not a number. Use ==, != or in.")
        return term

    def _read(self, node: ast.expr) -> Term:
        if name := self._name(node):
            return self._parameter(name)
        match node:
            case ast.Constant() | ast.Name():
                value = self._literal(node)
                kind: Any = "number" if isinstance(value, int | float) else "text"
                return _constant(self.code(value))._replace(kind=kind)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                sides = [self._term(left, "number"), self._term(right, "number")]
                return _combine(_ARITHMETIC[type(op)], sides, "number")
            case ast.UnaryOp(ast.USub(), operand):
                sides = [_constant(0), self._term(operand, "number")]
                return _combine(iv.subtract, sides, "number")
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self._term(operand, "truth"))
            case ast.BoolOp(op, values):
                parts = [self._term(value, "truth") for value in values]
                return _combine(iv.both if isinstance(op, ast.And) else iv.either, parts, "truth")
            case ast.Compare(left, ops, others):
                links = list(map(self._comparison, [left, *others], ops, others))
                return _combine(iv.both, links, "truth")
            case ast.Call(ast.Name("len"), [inner], []) if inputs := self._inputs(inner):
                return _combine(iv.add, [self._axis(axis) for axis in inputs], "number")
        raise ExpressionError(
            f"{ast.unparse(node)} is not allowed. Use arithmetic, comparisons, in, and, or, not."
        )

    def _literal(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id in _WORDS:
            return _WORDS[node.id]
        if not isinstance(node, ast.Constant):
            raise ExpressionError(f"{ast.unparse(node)} is not a candidate. Give one in quotes.")
        return node.value

    def _inputs(self, node: ast.expr) -> list[InputAxis]:
        axes = self._axes.get(self._name(node) or "", [])
        return [axis for axis in axes if isinstance(axis, InputAxis)]

    def _axis(self, axis: Axis) -> Term:
        labels = axis.scale.labels if isinstance(axis.scale, Options) else [0]
        kind: Any = "number" if any(map(is_number, labels)) else "text"
        if all(isinstance(label, bool) for label in labels):
            kind = "truth"
        mixed = () if all(map(_counts_as_number, labels)) else (axis,)
        return Term(lambda bounds: bounds(axis), kind, mixed)

    def _parameter(self, name: str) -> Term:
        axis = self._axes[name][0]
        if isinstance(axis, InputAxis):
            raise ExpressionError(f"{name} is a list. Use len({name}), or 'candidate' in {name}.")
        return self._axis(axis)

    def _ordered(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        sides = [self._term(left, "number"), self._term(right, "number")]
        step = 1 if isinstance(op, ast.LtE | ast.Gt) else -1
        at_most = _combine(iv.at_most, sides[::step], "truth")
        return _of_numbers(_negated(at_most) if isinstance(op, ast.Lt | ast.Gt) else at_most, sides)

    def _equal(self, left: ast.expr, right: ast.expr) -> Term:
        sides = {node: self._term(node) for node in (left, right)}
        # A parameter by itself may equal a text. What is computed from a text equals nothing.
        computed = [side for node, side in sides.items() if not self._name(node)]
        return _of_numbers(_combine(iv.equal, list(sides.values()), "truth"), computed)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(op, ast.LtE | ast.GtE | ast.Lt | ast.Gt):
            return self._ordered(left, op, right)
        if not isinstance(op, ast.In | ast.NotIn):
            ways = [self._equal(left, right)]
        elif inputs := self._inputs(right):
            ways = [self._axis(axis) for axis in inputs if axis.candidate == self._literal(left)]
        elif isinstance(right, ast.List | ast.Tuple | ast.Set):
            ways = [self._equal(left, item) for item in right.elts]
        else:
            raise ExpressionError(f"{ast.unparse(right)} is not a list, as `in` needs.")
        found = _combine(iv.either, [_constant(0), *ways], "truth")
        return _negated(found) if isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot) else found
