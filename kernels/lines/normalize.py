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
    Scratch,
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
from kernels.lines.layout import (
    ANY_LENGTH_TEAM,
    TOTALS,
    TUNABLES,
    any_length_variant,
    line_pass,
    measure_and_join,
    team_layout,
    uniform,
)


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
    line = f"shapes.{source}[attrs.axis:]"
    padded = {port: f"fill(1, max(ranks.{port} - {line}.length, 0)) + {line}" for port in ports.values()}
    usual = (f"(not present.{port} or sameShape(shapes.{port}, {shape}))" for port, shape in padded.items())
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


def by_channel(factor: str, offset: str, *, groups: str | None = None, channels_last: str = "false") -> Affine:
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
    derive = {"affine": "'channel'", "grouped": grouped, "channelsLast": channels_last}
    unbroken = f"channels // {groups or 'channels'} if channelsLast else plane"
    return Affine(factor, offset, derive=derive, element=None, unbroken=unbroken, fields=fields, checks=checks)


@dataclass(frozen=True, kw_only=True)
class Residual:
    """Ports that are added to the input as it is loaded, and the optional output that keeps that sum."""

    skip: str | None = None
    bias: str | None = None
    sum: str | None = None
    skip_run: str = "1"
    """How many lines in a row share one of a skip that has fewer."""
    by_channel: str | None = None
    """For a bias that goes by channel: when the skip too has just a value for each channel of each batch entry."""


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
    residual: Residual = field(default_factory=Residual)
    given: GivenMoments | None = None
    statistics: Mapping[str, Statistic] = field(default_factory=dict)
    settings: Derive = field(default_factory=dict)
    """Further names that the templates read."""
    fields: Sequence[Field] = ()
    lengths_vary: bool = False
    """Lines run along something that differs from call to call, such as time. It allows no optional ports."""
    first: Sequence[Step] = ()
    source: Scratch | None = None
    """What the `first` steps leave to be normalized, in place of the port of the `lines`."""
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
        if self.residual.sum:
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
            derive=merged(derive or {}, self.lines.derive, ANY_LENGTH_TEAM if self.lengths_vary else {}),
            checks=[*self.lines.checks, *checks, *(self.affine.checks if self.affine else ())],
            variants=[variant for form in forms(*self.suffixes) for variant in self._variants(form, params)],
        )

    def _uniform(self, float_attributes: Sequence[str]) -> Uniform:
        fields = [*f32(**{name: f"attrs.{name}" for name in float_attributes}), *self.fields]
        fields += self.affine.fields if self.affine else ()
        if skip := self.residual.skip:
            fields += u32(skipRun=self.residual.skip_run, skipLines=f"numel(shapes.{skip}) // max(lineLength, 1)")
        return uniform(fields)

    def _variants(self, form: Form, params: Uniform) -> list[Variant]:
        sources, operands = ([each for each in group if each.target not in form.absent] for group in self._bindings())
        bound = {binding.name for binding in (*sources, *operands)}
        target = write(self.output, "output", element="$piece")
        totals = read(TOTALS, element="$state")
        settings = merged(
            self.fold,
            self.settings,
            self._operand_settings(),
            {"result": quoted(self.result), "keepsSum": "residual" in bound},
            {"hasSkip": "skip" in bound, "hasBias": "bias" in bound, "hasOffset": "offset" in bound},
        )
        staged = " or ".join([*(f"present.{name}" for name in self.statistics), "chunked and not givenState"])
        skip_element = {"skipElement": "dtypes.T if skipByChannel else piece"} if self.residual.by_channel else {}
        whole = line_pass("whole", "normalize", [*sources, *operands, target, params])
        exact = Variant(
            "_".join([self.variant_id, *(self.suffixes[port] for port in form.present)]),
            when=form.when,
            derive=merged(settings, self._layout(), skip_element, {"staged": staged}),
            steps=[
                *self.first,
                only_if("not staged", whole),
                only_if(
                    "staged",
                    *measure_and_join(sources, write(TOTALS, element="$state"), params),
                    line_pass("apply", "normalize", [*sources, *operands, totals, target, params]),
                    *(_statistic_pass(name, statistic, params) for name, statistic in self.statistics.items()),
                ),
            ],
        )
        return [any_length_variant("normalize", settings, [whole]), exact] if self.lengths_vary else [exact]

    def _bindings(self) -> tuple[list[Storage], list[Storage]]:
        """Those that every pass over the values needs, and those that only the last does."""
        sources, operands = [read(self.source or self.lines.port, "input", element="$piece")], []
        if affine := self.affine:
            operands.append(read(affine.factor, "factor", element=affine.element))
            operands += [read(affine.offset, "offset", element=affine.element)] if affine.offset else []
        residual = self.residual
        if residual.skip:
            sources.append(read(residual.skip, "skip", element="$skipElement" if residual.by_channel else "$piece"))
        if residual.bias:
            sources.append(read(residual.bias, "bias", element=None if residual.by_channel else "$piece"))
        if residual.sum:
            operands.append(write(residual.sum, "residual", element="$piece"))
        if given := self.given:
            operands += [read(given.mean, "given_mean"), read(given.variance, "given_variance")]
        return sources, operands

    def _operand_settings(self) -> Derive:
        skip = self.residual.skip
        return merged(
            {"givenState": self.given.when if self.given else False},
            {"skipRepeats": f"numel(shapes.{skip}) != numel(shapes.{self.lines.port})"} if skip else {},
            {"skipByChannel": self.residual.by_channel} if self.residual.by_channel else {},
            self.affine.derive if self.affine else {},
        )

    def _layout(self) -> Derive:
        return team_layout(
            "normalize",
            wide_teams="not givenState",
            unbroken=self.affine.unbroken if self.affine else "unbroken",
            # Eight halves and their skips take twice the registers.
            piece_bytes="width * dtypeBytes(dtypes.T)" + (" * (2 if width == 8 else 1)" if self.residual.skip else ""),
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
