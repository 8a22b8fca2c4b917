"""The main figures of Jurat's reports, typed. Each report's `data` has all of its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from html import escape
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

Outcome = Literal["pass", "fail", "not_enough_evidence"]
T = TypeVar("T")


@dataclass(frozen=True)
class Rate:
    """`count` of `n`, with its 95% interval. With no cases, the value and the interval are None."""

    value: float | None
    low: float | None
    high: float | None
    count: int
    n: int


@dataclass(frozen=True)
class Kappa:
    value: float | None
    low: float | None
    high: float | None
    n: int


@dataclass(frozen=True)
class Confusion:
    """Positive means accept, so `fp` counts the bad answers that the judge let through."""

    tp: int
    fp: int
    tn: int
    fn: int


@dataclass(frozen=True)
class Counts:
    total: int
    labelled: int
    disputed: int
    excluded: int
    unlabelled: int
    scored: int
    unscored: int


@dataclass(frozen=True)
class Budget:
    name: str
    where: dict[str, str]
    limit: float
    rate: Rate
    outcome: Outcome


@dataclass(frozen=True)
class Slice:
    field: str
    value: str
    confusion: Confusion
    false_accept_rate: Rate
    false_reject_rate: Rate


@dataclass(frozen=True, kw_only=True)
class _Whole:
    data: dict[str, Any] = field(repr=False, default_factory=dict)
    # The standalone page, where the `jurat` command made the report.
    html: str | None = field(repr=False, default=None)

    def _repr_html_(self) -> str | None:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        if self.html is None:
            return None
        style = "width: 100%; height: 48rem; border: 0"
        return f'<iframe title="Jurat report" sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'


@dataclass(frozen=True)
class Report(_Whole):
    """How a judge compares with people. With no budgets, `outcome` is None."""

    outcome: Outcome | None
    cases: Counts
    confusion: Confusion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored_rate: Rate
    deferred_rate: Rate = field(repr=False)
    kappa: Kappa
    budgets: list[Budget] = field(repr=False)
    slices: list[Slice] = field(repr=False)


@dataclass(frozen=True)
class Exam(_Whole):
    number: int
    outcome: Outcome
    report: Report
    stale: list[str]


@dataclass(frozen=True)
class Gate:
    name: str
    outcome: Outcome
    finding: str
    excused: bool


@dataclass(frozen=True)
class GateReport(_Whole):
    """Whether a batch of answers may be released."""

    outcome: Outcome
    headline: str
    total: int
    pass_rate: Rate
    gates: list[Gate]

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"


@dataclass(frozen=True)
class Evaluation(_Whole):
    """`report` is None until the judge has finished. A decision must send `seen` back."""

    number: int
    state: Literal["running", "stopped", "judged", "cancelled"]
    report: GateReport | None
    decision: Literal["ship", "hold"] | None
    seen: str | None


def read(kind: type[T], data: Mapping[str, Any], html: str | None = None) -> T:
    """Keys that a later server adds are passed over."""
    assert is_dataclass(kind)
    hints, given = get_type_hints(kind), {**data, "data": data, "html": html}
    return kind(**{one.name: _typed(hints[one.name], given[one.name]) for one in fields(kind)})


def _typed(hint: Any, value: Any) -> Any:
    if get_origin(hint) is list:
        return [_typed(get_args(hint)[0], item) for item in value]
    for option in (hint, *get_args(hint)):
        if value is not None and is_dataclass(option) and isinstance(option, type):
            return read(option, value)
    return value
