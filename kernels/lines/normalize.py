"""Builds an operator that rewrites each value from the state of its line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Derive,
    Field,
    Form,
    Operator,
    Pass,
    Port,
    Step,
    Storage,
    Uniform,
    Variant,
    f32,
    forms,
    has_shape,
    merged,
    only_if,
    quoted,
    read,
    threads,
    u32,
    write,
)
from kernels.lines.folds import Fold
from kernels.lines.geometry import Lines
from kernels.lines.layout import TOTALS, TUNABLES, line_pass, measure_and_join, team_layout, uniform


@dataclass(frozen=True)
class Affine:
    """The ports that a result is multiplied by and added to. Made by `by_column`, `by_channel` or `broadcast`."""

    factor: str
    offset: str | None
    _: KW_ONLY
    derive: Derive
    element: str | None = "$piece"
    unbroken: str = "unbroken"
    """The length of the runs within which one load of factors serves a piece."""
    fields: Sequence[Field] = ()
    checks: Sequence[Check] = ()


def by_column(factor: str, offset: str) -> Affine:
    """One of each for each place in a line."""
    checks = [has_shape(port, "[lineLength]", "as a row has") for port in (factor, offset)]
    return Affine(factor, offset, derive={"affine": "'column'"}, checks=checks)


def broadcast(source: str, factor: str, offset: str | None = None) -> Affine:
    """Any shapes that stretch to the source's. Those of its axes from `axis` on are the usual ones, and the fastest."""
    ports = {"factor": factor} | ({"offset": offset} if offset else {})
    usual = (
        f"(not present.{port} or sameShape(shapes.{port}, shapes.{source}[attrs.axis:]))" for port in ports.values()
    )
    shapes = ", ".join(f"'{role}': shapes.{port}" for role, port in {"input": source, **ports}.items())
    derive = {
        "affine": f"'column' if {' and '.join(usual)} else 'broadcast'",
        "broadcast": f"{{{shapes}}} if affine == 'broadcast' else none",
    }
    checks = [
        Check(
            f"not present.{port} or broadcastable(shapes.{port}, shapes.{source})",
            f"`{port}` must broadcast to `{source}`",
        )
        for port in ports.values()
    ]
    return Affine(factor, offset, derive=derive, unbroken="1 if affine == 'broadcast' else unbroken", checks=checks)


def by_channel(factor: str, offset: str, *, groups: str | None = None) -> Affine:
    """For an operator that derives `channels` and their `plane`. A line is a channel, or else one of its `groups`."""
    if groups is None:
        checks = [has_shape(port, "[channels]", "one value for each channel") for port in (factor, offset)]
        grouped, fields = "false", u32(groups="channels")
    else:
        sized = Check(
            f"sameShape(shapes.{factor}, [channels]) or sameShape(shapes.{factor}, [{groups}])",
            f"`{factor}` must have one value for each of `channels` channels, or of `{groups}` groups",
        )
        checks = [sized, has_shape(offset, f"shapes.{factor}", f"as {factor} has")]
        grouped = f"shapes.{factor}[0] > {groups}"
        fields = u32(groups=groups, groupSize=f"channels // {groups}", planePieces="plane // width")
    derive = {"affine": "'channel'", "grouped": grouped}
    return Affine(factor, offset, derive=derive, element=None, unbroken="plane", fields=fields, checks=checks)


@dataclass(frozen=True, kw_only=True)
class Residual:
    """Ports that are added to the input as it is loaded, and the optional output that keeps that sum."""

    skip: str
    bias: str
    sum: str


@dataclass(frozen=True, kw_only=True)
class GivenMoments:
    """Ports with each channel's mean and variance, which take the place of the measured ones `when` that holds."""

    mean: str
    variance: str
    when: str


@dataclass(frozen=True)
class Statistic:
    """An optional output with a value for each line: a WGSL `formula` in its `state`, its number `line` and `reads`."""

    formula: str
    _: KW_ONLY
    shape: str
    dtype: str = "float32"
    reads: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Normalization:
    """Each value x becomes `result`, which is WGSL in x, its `index` in the line and the line's `state`."""

    lines: Lines
    fold: Fold
    result: str
    output: str
    affine: Affine | None = None
    residual: Residual | None = None
    given: GivenMoments | None = None
    statistics: Mapping[str, Statistic] = field(default_factory=dict)
    variant_id: str = "lines"
    suffixes: Mapping[str, str] = field(default_factory=dict)
    """For each optional port but the statistics, what it adds to a variant's id."""

    def operator(
        self,
        op_id: str,
        since: int,
        description: str,
        *,
        inputs: Mapping[str, Port] | None = None,
        types: Mapping[str, Sequence[str]] | None = None,
        attributes: Mapping[str, Attribute],
        derive: Derive | None = None,
        checks: Sequence[Check] = (),
    ) -> Operator:
        """`inputs` come after the one that is normalized. The shaders find each float attribute in `params`."""
        shape = f"shapes.{self.lines.port}"
        outputs = {self.output: Port(shape=shape)}
        outputs |= {name: Port(each.dtype, optional=True, shape=each.shape) for name, each in self.statistics.items()}
        if self.residual:
            outputs[self.residual.sum] = Port(optional=True, shape=shape)
        params = self._uniform([name for name, attribute in attributes.items() if attribute.type == "float"])
        return Operator(
            op_id,
            since_version=since,
            description=description,
            inputs={self.lines.port: Port(), **(inputs or {})},
            outputs=outputs,
            types={"T": FLOATS, **(types or {})},
            attributes=attributes,
            tunables=TUNABLES,
            derive=merged(derive or {}, self.lines.derive),
            checks=[*self.lines.checks, *checks, *(self.affine.checks if self.affine else ())],
            variants=[self._variant(form, params) for form in forms(*self.suffixes)],
        )

    def _uniform(self, float_attributes: Sequence[str]) -> Uniform:
        floats = f32(**{name: f"attrs.{name}" for name in float_attributes})
        fields = [*floats[:1], *(self.affine.fields if self.affine else ()), *floats[1:]]
        return uniform([*fields, *(u32(skipLines=f"outer(shapes.{self.residual.skip}, -1)") if self.residual else ())])

    def _variant(self, form: Form, params: Uniform) -> Variant:
        sources, operands = ([each for each in group if each.target not in form.absent] for group in self._bindings())
        bound = {binding.name for binding in (*sources, *operands)}
        target = write(self.output, "output", element="$piece")
        totals = read(TOTALS, element="$state")
        wanted = [f"present.{name}" for name in self.statistics]
        settings: Derive = {
            "result": quoted(self.result),
            "hasSkip": "skip" in bound,
            "hasBias": "bias" in bound,
            "hasOffset": "offset" in bound,
            "keepsSum": "residual" in bound,
            "staged": " or ".join([*wanted, "chunked and not givenState"]),
        }
        return Variant(
            "_".join([self.variant_id, *(self.suffixes[port] for port in form.present)]),
            when=form.when,
            derive=merged(self.fold, self._layout(), settings),
            steps=[
                only_if("not staged", line_pass("whole", "normalize", [*sources, *operands, target, params])),
                only_if(
                    "staged",
                    *measure_and_join(sources, write(TOTALS, element="$state"), params),
                    line_pass("apply", "normalize", [*sources, *operands, totals, target, params]),
                    *(_statistic_pass(name, statistic, params) for name, statistic in self.statistics.items()),
                ),
            ],
        )

    def _bindings(self) -> tuple[list[Storage], list[Storage]]:
        """Those that every pass over the values needs, and those that only the last does."""
        sources, operands = [read(self.lines.port, "input", element="$piece")], []
        if affine := self.affine:
            operands.append(read(affine.factor, "factor", element=affine.element))
            operands += [read(affine.offset, "offset", element=affine.element)] if affine.offset else []
        if residual := self.residual:
            sources += [read(residual.skip, "skip", element="$piece"), read(residual.bias, "bias", element="$piece")]
            operands.append(write(residual.sum, "residual", element="$piece"))
        if given := self.given:
            operands += [read(given.mean, "given_mean"), read(given.variance, "given_variance")]
        return sources, operands

    def _layout(self) -> Derive:
        skip = self.residual and self.residual.skip
        return merged(
            {"givenState": self.given.when if self.given else False},
            {"skipRepeats": f"numel(shapes.{skip}) != numel(shapes.{self.lines.port})"} if skip else {},
            self.affine.derive if self.affine else {},
            team_layout(
                "normalize",
                wide_teams="not givenState",
                unbroken=self.affine.unbroken if self.affine else "unbroken",
                # Eight halves and their skips take twice the registers.
                piece_bytes="width * dtypeBytes(dtypes.T)" + (" * (2 if width == 8 else 1)" if skip else ""),
            ),
        )


def _statistic_pass(name: str, statistic: Statistic, params: Uniform) -> Step:
    formula = quoted(statistic.formula)
    report = Pass(
        name=name,
        shader="lines/statistic.wgsl.jinja",
        derive={"formula": formula if statistic.dtype == "float32" else f"{statistic.dtype} ~ '(' ~ {formula} ~ ')'"},
        bindings=[read(TOTALS, element="$state"), *map(read, statistic.reads), write(name, "statistic"), params],
        dispatch=threads("lineCount", 64),
    )
    return only_if(f"present.{name}", report)
