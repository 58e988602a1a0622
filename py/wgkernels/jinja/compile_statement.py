"""One tag of a template to a closure.

A loop or a macro call works on a copy of the variables at the place where it starts. So a macro sees its caller's
variables, and what a loop sets lasts through its iterations but no longer.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

from jinja2 import nodes

from wgkernels.jinja.compile_expression import ExpressionCompiler
from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.filters import apply_filter
from wgkernels.jinja.limits import STEPS_PER_CALL, spend, within_macro
from wgkernels.jinja.parser import Parser
from wgkernels.jinja.text import printed
from wgkernels.jinja.values import (
    UNDEFINED,
    Evaluator,
    Function,
    Namespace,
    Scope,
    Value,
    describe,
    storable,
    truthy,
    weight,
)

Variables: TypeAlias = dict[str, Value]
Statement: TypeAlias = Callable[[Variables, list[str]], None]
Store: TypeAlias = Callable[[Variables, Value], None]
MacroCall: TypeAlias = Callable[[Scope, list[Value], dict[str, Value]], str]

# Templates share their includes and repeat themselves, so most tags have been met before.
_CACHED_TAGS = 4096


class Body(Protocol):
    """The block that follows a tag."""

    def write(self, variables: Variables, output: list[str]) -> None: ...
    def text(self, variables: Variables) -> str: ...
    def reads(self, name: str) -> bool: ...
    def lets_read(self, name: str) -> bool: ...


@lru_cache(_CACHED_TAGS)
def compile_value(code: str) -> tuple[Evaluator, int]:
    """What a tag prints or tests, and the steps that it takes."""
    compiler = ExpressionCompiler(in_template=True)
    return compiler.compile(Parser(code).whole_tuple()), compiler.steps


def compile_statement(code: str, bodies: Sequence[Body]) -> tuple[Statement, int]:
    """Any statement but an `if`, and the steps that it takes besides those of its bodies."""
    return _StatementCompiler(bodies).compile(_parse_opening_tag(code)) if bodies else _compile_lone_tag(code)


@lru_cache(_CACHED_TAGS)
def _parse_opening_tag(code: str) -> Any:
    return Parser(code).whole_statement()


@lru_cache(_CACHED_TAGS)
def _compile_lone_tag(code: str) -> tuple[Statement, int]:
    return _StatementCompiler(()).compile(Parser(code).whole_statement())


class _LoopControl(JinjaError):
    """A `break` or `continue` on its way to a loop. It is an error only if it meets none."""

    def __init__(self, tag: str) -> None:
        super().__init__(f"{tag} is outside any loop")
        self.tag = tag


class _StatementCompiler:
    def __init__(self, bodies: Sequence[Body]) -> None:
        self.expressions = ExpressionCompiler(in_template=True)
        self._bodies = bodies

    def compile(self, node: nodes.Node) -> tuple[Statement, int]:
        return _COMPILERS[type(node)](self, node), self.expressions.steps

    def _for(self, node: nodes.For) -> Statement:
        if node.recursive or node.test:
            raise JinjaError("a loop takes a list and at most one condition")
        store, store_steps = self._store(node.target)
        select = self._loop_items(node)
        body, *otherwise = self._bodies
        needs_loop = body.lets_read("loop") or any(block.lets_read("loop") for block in otherwise)

        def loop(outer: Variables, output: list[str]) -> None:
            variables = _copy(outer)
            items = select(variables)
            spend(len(items) * (store_steps + needs_loop * STEPS_PER_CALL))
            finished_one = False
            for index, item in enumerate(items):
                if needs_loop:
                    variables["loop"] = _loop_variable(items, index)
                store(variables, item)
                start = len(output)
                try:
                    body.write(variables, output)
                    finished_one = True
                except _LoopControl as control:
                    spend(2 * STEPS_PER_CALL)
                    del output[start:]
                    if control.tag == "break":
                        break
            if otherwise and not finished_one:
                otherwise[0].write(variables, output)

        return loop

    def _loop_items(self, node: nodes.For) -> Callable[[Variables], list[Value]]:
        source = node.iter
        if not isinstance(source, nodes.CondExpr) or source.expr2 is not None:
            evaluate = self.expressions.compile(source)
            return lambda variables: _iterable(evaluate(variables))
        candidates = self.expressions.compile(source.expr1)
        store, store_steps = self._store(node.target)
        steps_before = self.expressions.steps
        test = self.expressions.compile(source.test)
        steps = self.expressions.steps - steps_before + store_steps + 2

        def select(outer: Variables) -> list[Value]:
            items = _iterable(candidates(outer))
            spend(steps * len(items))
            variables = _copy(outer)
            kept = []
            for item in items:
                store(variables, item)
                if truthy(test(variables)):
                    kept.append(item)
            return kept

        return select

    def _loop_control(self, node: nodes.Break | nodes.Continue) -> Statement:
        tag = "break" if isinstance(node, nodes.Break) else "continue"

        def leave(_variables: Variables, _output: list[str]) -> None:
            raise _LoopControl(tag)

        return leave

    def _store(self, target: nodes.Node) -> tuple[Store, int]:
        """A closure that assigns to a target, and the steps it takes."""
        if isinstance(target, nodes.NSRef):
            return _member_store(target.name, target.attr), weight(target.name) + weight(target.attr)
        if isinstance(target, nodes.Tuple):
            names = [_variable_name(item) for item in target.items]
            return _unpacking_store(names), STEPS_PER_CALL + sum(map(weight, names))
        name = _variable_name(target)

        def store(variables: Variables, value: Value) -> None:
            variables[name] = value

        return store, weight(name)

    def _set(self, node: nodes.Assign | nodes.AssignBlock) -> Statement:
        if isinstance(node, nodes.AssignBlock) and node.filter:
            raise JinjaError("a set block cannot have a filter")
        evaluate = self.expressions.compile(node.node) if isinstance(node, nodes.Assign) else self._bodies[0].text
        store, steps = self._store(node.target)
        self.expressions.steps += steps
        if isinstance(node.target, nodes.Name):
            name = node.target.name

            def assign(variables: Variables, _output: list[str]) -> None:
                variables[name] = value if type(value := evaluate(variables)) is int else storable(value)

            return assign
        in_namespace = isinstance(node.target, nodes.NSRef)
        return lambda variables, _output: store(variables, storable(evaluate(variables), in_namespace))

    def _filter_block(self, node: nodes.FilterBlock) -> Statement:
        if node.filter.node is not None:
            raise JinjaError("a filter block takes one filter")
        name, arguments, body = node.filter.name, self.expressions.arguments(node.filter), self._bodies[0].text

        def write(variables: Variables, output: list[str]) -> None:
            output.append(printed(apply_filter(name, body(variables), *arguments(variables))))

        return write

    def _macro(self, node: nodes.Macro) -> Statement:
        name, call = node.name, self._macro_call(node.name, node)
        self.expressions.steps += weight(name)

        def define(variables: Variables, _output: list[str]) -> None:
            variables[name] = Function(name, call)

        return define

    def _call_block(self, node: nodes.CallBlock) -> Statement:
        callee, arguments = self.expressions.callee(node.call), self.expressions.arguments(node.call)
        body = self._macro_call("caller", node)

        def write(variables: Variables, output: list[str]) -> None:
            caller = Function("caller", lambda _, values, named: body(variables, values, named), holds_values=True)
            with_caller = _copy(variables) | {"caller": caller}
            output.append(printed(callee(variables).call(with_caller, *arguments(variables))))

        return write

    def _macro_call(self, name: str, node: nodes.Macro | nodes.CallBlock) -> MacroCall:
        parameters = [_variable_name(parameter) for parameter in node.args]
        if len(set(parameters)) < len(parameters):
            raise JinjaError(f"{name} has two parameters of one name")
        steps_before = self.expressions.steps
        optional = parameters[len(parameters) - len(node.defaults) :]
        defaults = dict(zip(optional, map(self.expressions.compile, node.defaults), strict=True))
        steps = self.expressions.steps - steps_before + sum(map(weight, parameters)) + 2 * STEPS_PER_CALL
        body = self._bodies[0].text
        extras = set(filter(self._bodies[0].reads, ("kwargs", "varargs")))
        extras.difference_update(parameters)

        def call(scope: Scope, values: list[Value], keywords: dict[str, Value]) -> str:
            spend(steps)
            for value in (*values, *keywords.values()) if keywords else values:
                storable(value)
            variables = _copy(scope)
            if len(values) == len(parameters) and not keywords and not extras:
                for index, parameter in enumerate(parameters):
                    variables[parameter] = values[index]
                return body(variables)
            given = dict(zip(parameters, values, strict=False))
            given |= {key: keywords.pop(key) for key in parameters[len(values) :] if key in keywords}
            variables |= dict.fromkeys(parameters, UNDEFINED) | given
            if "kwargs" in extras:
                variables["kwargs"] = keywords
            elif keywords:
                raise JinjaError(f"{name} cannot take the keyword argument {describe(next(iter(keywords)))}")
            if "varargs" in extras:
                variables["varargs"] = values[len(parameters) :]
            elif len(values) > len(parameters):
                raise JinjaError(f"{name} takes at most {len(parameters)} arguments, not {len(values)}")
            for parameter, default in defaults.items():
                if parameter not in given:
                    variables[parameter] = storable(default(variables))
            return body(variables)

        return lambda scope, values, keywords: within_macro(call, scope, values, keywords)


def _copy(variables: Scope) -> Variables:
    spend(STEPS_PER_CALL + len(variables) // 8)
    return dict(variables)


def _iterable(value: Value) -> list[Value]:
    if not isinstance(value, (list, dict)):
        raise JinjaError(f"cannot loop over {describe(value)}")
    return list(storable(value))


def _loop_variable(items: list[Value], index: int) -> dict[str, Value]:
    remaining = len(items) - index
    return {
        "index": index + 1,
        "index0": index,
        "revindex": remaining,
        "revindex0": remaining - 1,
        "first": index == 0,
        "last": remaining == 1,
        "length": len(items),
        "previtem": items[index - 1] if index else UNDEFINED,
        "nextitem": items[index + 1] if remaining > 1 else UNDEFINED,
    }


def _variable_name(target: nodes.Node) -> str:
    if not isinstance(target, nodes.Name) or target.name == "namespace":
        raise JinjaError("expected a variable's name, other than namespace")
    return target.name


def _member_store(owner: str, member: str) -> Store:
    def store(variables: Variables, value: Value) -> None:
        if type(variables[owner]) is not Namespace:
            raise JinjaError(f"cannot set {owner}.{member}: {owner} is {describe(variables[owner])}, not a namespace")
        variables[owner].members[member] = value

    return store


def _unpacking_store(names: list[str]) -> Store:
    def store(variables: Variables, value: Value) -> None:
        if not isinstance(value, list) or len(value) != len(names):
            raise JinjaError(f"cannot unpack {describe(value)} into {len(names)} names")
        variables.update(zip(names, value, strict=True))

    return store


_COMPILERS: dict[type, Callable[[_StatementCompiler, Any], Statement]] = {
    nodes.For: _StatementCompiler._for,
    nodes.Break: _StatementCompiler._loop_control,
    nodes.Continue: _StatementCompiler._loop_control,
    nodes.Assign: _StatementCompiler._set,
    nodes.AssignBlock: _StatementCompiler._set,
    nodes.FilterBlock: _StatementCompiler._filter_block,
    nodes.Macro: _StatementCompiler._macro,
    nodes.CallBlock: _StatementCompiler._call_block,
}
