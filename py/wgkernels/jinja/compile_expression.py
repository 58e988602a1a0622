"""An expression's tree to a closure that takes a scope."""

from collections.abc import Callable
from typing import Any, TypeAlias

from jinja2 import nodes

from wgkernels.jinja.errors import JinjaError, LimitError
from wgkernels.jinja.filters import apply_filter
from wgkernels.jinja.functions import PURE_FUNCTIONS, bind_f16_ok
from wgkernels.jinja.limits import MAX_EXPRESSION_DEPTH, STEPS_PER_CALL, spend
from wgkernels.jinja.members import attribute, item, sliced
from wgkernels.jinja.operators import BINARY, UNARY
from wgkernels.jinja.predicates import passes
from wgkernels.jinja.values import (
    NUMBER_TYPES,
    UNDEFINED,
    Evaluator,
    Function,
    Scope,
    Tuple,
    Value,
    describe,
    truthy,
    weight,
)

Arguments: TypeAlias = Callable[[Scope], tuple[list[Value], dict[str, Value]]]


class ExpressionCompiler:
    """Compiles expressions, noting the names they read and the steps they cost.

    A template's scope holds every name that it mentions, the functions too, since it may redefine them.
    """

    def __init__(self, in_template: bool) -> None:
        self.names: set[str] = set()
        self.required_names: set[str] = set()  # Those read other than by `is defined` and `is undefined`.
        self.steps = 0
        self._in_template = in_template
        self._depth = 0
        # Most operands are constants or names. A closure that knows so reads them itself, and saves a call.
        self._constants: dict[Evaluator, Value] = {}
        self._variables: dict[Evaluator, str] = {}

    def compile(self, node: nodes.Node | None) -> Evaluator:
        if node is None:
            return self._constant(UNDEFINED)
        if type(node) not in _COMPILERS:
            raise JinjaError("a slice must stand alone in its brackets")
        if self._depth >= MAX_EXPRESSION_DEPTH:
            raise LimitError(f"operators are nested past the limit of {MAX_EXPRESSION_DEPTH} levels")
        self.steps += 1
        self._depth += 1
        evaluate = _COMPILERS[type(node)](self, node)
        self._depth -= 1
        return evaluate

    def _constant(self, value: Value) -> Evaluator:
        def constant(_scope: Scope) -> Value:
            return value

        self._constants[constant] = value
        return constant

    def _literal(self, node: nodes.Const) -> Evaluator:
        return self._constant(node.value)

    def _name(self, node: nodes.Name) -> Evaluator:
        if not self._in_template and node.name in PURE_FUNCTIONS:
            return self._constant(PURE_FUNCTIONS[node.name])
        if node.name == "f16Ok":
            self.names.add("device")
            if not self._in_template:
                return bind_f16_ok
        self.steps += weight(node.name) - weight("")
        self.names.add(node.name)
        self.required_names.add(node.name)
        name = node.name

        def variable(scope: Scope) -> Value:
            return scope[name]

        self._variables[variable] = name
        return variable

    def _is_number(self, evaluate: Evaluator) -> bool:
        return type(self._constants.get(evaluate)) in NUMBER_TYPES

    def _list(self, node: nodes.List | nodes.Tuple) -> Evaluator:
        items = self._all(node.items)
        self.steps += 2
        return (lambda scope: Tuple(items(scope))) if isinstance(node, nodes.Tuple) else items

    def _all(self, children: list[nodes.Expr]) -> Evaluator:
        """A closure that gives a new list of their values. Short ones are written out, which is twice as fast."""
        match [self.compile(child) for child in children]:
            case [only]:
                return lambda scope: [only(scope)]
            case [first, second]:
                return lambda scope: [first(scope), second(scope)]
            case items:
                return lambda scope: [evaluate(scope) for evaluate in items]

    def _dict(self, node: nodes.Dict) -> Evaluator:
        pairs = [(self.compile(pair.key), self.compile(pair.value)) for pair in node.items]
        self.steps += 2
        return lambda scope: {_key(key(scope)): value(scope) for key, value in pairs}

    def _and(self, node: nodes.And) -> Evaluator:
        left, right = self.compile(node.left), self.compile(node.right)
        return lambda scope: right(scope) if (value := left(scope)) is True or truthy(value) else value

    def _or(self, node: nodes.Or) -> Evaluator:
        left, right = self.compile(node.left), self.compile(node.right)
        return lambda scope: right(scope) if (value := left(scope)) is False or not truthy(value) else value

    def _conditional(self, node: nodes.CondExpr) -> Evaluator:
        test, then, otherwise = self.compile(node.test), self.compile(node.expr1), self.compile(node.expr2)
        return lambda scope: then(scope) if truthy(test(scope)) else otherwise(scope)

    def _unary(self, node: nodes.UnaryExpr) -> Evaluator:
        operate, operand = UNARY[node.operator], self.compile(node.node)
        if self._is_number(operand):
            return self._constant(operate(self._constants[operand]))
        self.steps += 1
        return lambda scope: operate(operand(scope))

    def _binary(self, node: nodes.BinExpr) -> Evaluator:
        return self._operation(node.operator, self.compile(node.left), self.compile(node.right))

    def _concat(self, node: nodes.Concat) -> Evaluator:
        return self._operation("~", self.compile(node.nodes[0]), self.compile(node.nodes[1]))

    def _compare(self, node: nodes.Compare) -> Evaluator:
        """Comparisons do not chain: each takes the result of the one before."""
        self._depth += len(node.ops) - 1
        evaluate = self.compile(node.expr)
        for operand in node.ops:
            evaluate = self._operation(operand.op, evaluate, self.compile(operand.expr))
        self._depth -= len(node.ops) - 1
        return evaluate

    def _operation(self, symbol: str, left: Evaluator, right: Evaluator) -> Evaluator:
        operate = BINARY[symbol]
        self.steps += 1
        first, second = self._variables.get(left), self._variables.get(right)
        if right in self._constants:
            constant = self._constants[right]
            if symbol in _NEVER_FAILING and self._is_number(left) and self._is_number(right):
                return self._constant(operate(self._constants[left], constant))
            if first:
                return lambda scope: operate(scope[first], constant)
            return lambda scope: operate(left(scope), constant)
        if first and second:
            return lambda scope: operate(scope[first], scope[second])
        if first:
            return lambda scope: operate(scope[first], right(scope))
        if second:
            return lambda scope: operate(left(scope), scope[second])
        return lambda scope: operate(left(scope), right(scope))

    def _attribute(self, node: nodes.Getattr) -> Evaluator:
        owner, name = self.compile(node.node), node.attr
        self.steps += weight(name) - 1
        if variable := self._variables.get(owner):
            return lambda scope: it[name] if type(it := scope[variable]) is dict and name in it else attribute(it, name)
        return lambda scope: it[name] if type(it := owner(scope)) is dict and name in it else attribute(it, name)

    def _item(self, node: nodes.Getitem) -> Evaluator:
        owner = self.compile(node.node)
        if isinstance(node.arg, nodes.Slice):
            start, stop, step = self.compile(node.arg.start), self.compile(node.arg.stop), self.compile(node.arg.step)
            return lambda scope: sliced(owner(scope), start(scope), stop(scope), step(scope))
        key = self.compile(node.arg)
        self.steps += 2
        return lambda scope: item(owner(scope), key(scope))

    def _test(self, node: nodes.Test) -> Evaluator:
        name = node.name
        if name in ("defined", "undefined") and isinstance(node.node, nodes.Name) and not self._in_template:
            operand = self._optional_name(node.node)
        else:
            operand = self.compile(node.node)
        self.steps += 2
        return lambda scope: passes(name, operand(scope))

    def _optional_name(self, node: nodes.Name) -> Evaluator:
        name = node.name
        if name in PURE_FUNCTIONS or name == "f16Ok":
            return self.compile(node)
        self.names.add(name)
        return lambda scope: scope.get(name, UNDEFINED)

    def _filter(self, node: nodes.Filter) -> Evaluator:
        operand, name, arguments = self.compile(node.node), node.name, self.arguments(node)
        if _is_plain(node) and not node.args:
            return lambda scope: apply_filter(name, operand(scope), [], {})
        return lambda scope: apply_filter(name, operand(scope), *arguments(scope))

    def _call(self, node: nodes.Call) -> Evaluator:
        function = self.callee(node)
        if _is_plain(node):
            self.steps += STEPS_PER_CALL
            positional = self._all(node.args)
            return lambda scope: function(scope).call(scope, positional(scope), {})
        arguments = self.arguments(node)

        def call(scope: Scope) -> Value:
            called = function(scope).call
            values, keywords = arguments(scope)
            return called(scope, values, keywords)

        return call

    def callee(self, node: nodes.Call) -> Callable[[Scope], Function]:
        evaluate = self.compile(node.node)
        written = dotted_name(node.node) or "what is called"

        def callee(scope: Scope) -> Function:
            function = evaluate(scope)
            if type(function) is not Function:
                raise JinjaError(f"{written} is {describe(function)}, not a function")
            return function

        return callee

    def arguments(self, node: nodes.Call | nodes.Filter) -> Arguments:
        positional = self._all(node.args)
        named = {str(keyword.key): self.compile(keyword.value) for keyword in node.kwargs}
        self.steps += STEPS_PER_CALL + sum(map(weight, named))
        if len(named) < len(node.kwargs):
            raise JinjaError("a keyword argument is given twice")
        if _is_plain(node):
            return lambda scope: (positional(scope), {})
        spread = self.compile(node.dyn_args or nodes.List([]))
        spread_named = self.compile(node.dyn_kwargs or nodes.Dict([]))

        def arguments(scope: Scope) -> tuple[list[Value], dict[str, Value]]:
            values = positional(scope)
            more_values = spread(scope)
            keywords = {name: evaluate(scope) for name, evaluate in named.items()}
            more_keywords = spread_named(scope)
            if not isinstance(more_values, list) or type(more_keywords) is not dict:
                raise JinjaError("* needs a list, and ** a mapping")
            spend(weight(more_values) + sum(map(weight, more_keywords)))
            if not keywords.keys().isdisjoint(more_keywords):
                raise JinjaError("a keyword argument is given twice")
            return values + more_values, keywords | more_keywords

        return arguments


def _is_plain(node: nodes.Call | nodes.Filter) -> bool:
    """Whether its arguments are all given one by one, by position."""
    return not node.kwargs and node.dyn_args is None and node.dyn_kwargs is None


def dotted_name(node: nodes.Node) -> str | None:
    """The text of a name such as `device.limits.maxBufferSize`, or None for any other expression."""
    parts = []
    while isinstance(node, nodes.Getattr):
        parts.append(node.attr)
        node = node.node
    return ".".join([node.name, *reversed(parts)]) if isinstance(node, nodes.Name) else None


def _key(value: Value) -> str:
    if type(value) is not str:
        raise JinjaError(f"a key must be a string, not {describe(value)}")
    spend(weight(value))
    return value


_NEVER_FAILING = ("+", "-", "*", "/", "//", "%")  # On numbers.
_ARITHMETIC = (nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod, nodes.Pow)
_COMPILERS: dict[type, Callable[[ExpressionCompiler, Any], Evaluator]] = {
    nodes.Const: ExpressionCompiler._literal,
    nodes.Name: ExpressionCompiler._name,
    nodes.List: ExpressionCompiler._list,
    nodes.Tuple: ExpressionCompiler._list,
    nodes.Dict: ExpressionCompiler._dict,
    nodes.And: ExpressionCompiler._and,
    nodes.Or: ExpressionCompiler._or,
    nodes.CondExpr: ExpressionCompiler._conditional,
    nodes.Concat: ExpressionCompiler._concat,
    nodes.Compare: ExpressionCompiler._compare,
    nodes.Getattr: ExpressionCompiler._attribute,
    nodes.Getitem: ExpressionCompiler._item,
    nodes.Test: ExpressionCompiler._test,
    nodes.Filter: ExpressionCompiler._filter,
    nodes.Call: ExpressionCompiler._call,
    **dict.fromkeys((nodes.Not, nodes.Neg, nodes.Pos), ExpressionCompiler._unary),
    **dict.fromkeys(_ARITHMETIC, ExpressionCompiler._binary),
}
