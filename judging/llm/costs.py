"""Tokens and money, estimated before a call. Jurat has no tokenizer, so these go by the size of the text."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Avg

from common.language.formats import numeral
from judging.llm.call_requests import Asking, Request, fill_from_cache
from judging.models import Call, Connection, Exchange, JudgeVersion, Run
from labeling.models import Case

# What is set aside under a spending cap errs high: digits and code take more tokens than prose.
FEWEST_BYTES_PER_TOKEN = 2
TOKENS_PER_QUESTION = 80
TOKENS_WITHOUT_CAP = 4_000
# Enough to count the default probes exactly, whose calls come in a pattern that a sample can misread.
SAMPLE_SIZE = 600


@dataclass(frozen=True)
class Estimate:
    cases: int
    verdicts: int
    requests: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost: float | None

    @classmethod
    def total(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        """Of several judges on the same cases."""
        costs = [one.cost for one in estimates if one.cost is not None]
        counts = ("verdicts", "requests", "cached", "input_tokens", "output_tokens")
        return cls(
            cases=max((one.cases for one in estimates), default=0),
            cost=sum(costs) if costs else None,
            **{name: sum(getattr(one, name) for one in estimates) for name in counts},
        )

    @property
    def is_sampled(self) -> bool:
        return self.verdicts > SAMPLE_SIZE


def input_tokens(request: Request) -> int:
    return request.payload.tokens


def output_tokens(version: JudgeVersion, request: Request) -> int:
    return min(TOKENS_PER_QUESTION * len(request.prompt.asked), _most_output(version))


def most_cost(connection: Connection, run: Run, request: Request) -> float:
    most_input = len((request.text + request.payload.schema).encode()) // FEWEST_BYTES_PER_TOKEN
    most_input += 2 * request.payload.image_tokens
    most_output = max(_most_output(run.version), run.longest_reply)
    return connection.cost(run.version.definition.model, most_input, most_output) or 0


def estimate(
    version: JudgeVersion,
    connection: Connection | None,
    calls: Sequence[Call],
    *,
    retrying: bool = False,
    after_verdict: int = 0,
) -> Estimate:
    """From an even sample of the calls, and from the length of this judge's earlier replies."""
    size = min(len(calls), SAMPLE_SIZE)
    sample = [calls[index * len(calls) // size] for index in range(size)]
    cases = Case.objects.in_bulk([call.case_id for call in sample])
    for call in sample:
        call.case = cases[call.case_id]
    askings = [Asking(version, connection, call) for call in sample]
    fill_from_cache(askings, retrying=retrying, after_verdict=after_verdict)
    new = [request for one in askings for request in one.requests if request.key not in one.exchanges]
    earlier = Exchange.objects.filter(call__run__version__in=version.siblings)
    usual = earlier.aggregate(tokens=Avg("output_tokens"))["tokens"]

    scale = len(calls) / size if size else 0
    read = round(scale * sum(map(input_tokens, new)))
    written = round(scale * sum(usual or output_tokens(version, request) for request in new))
    return Estimate(
        cases=len({call.case_id for call in calls}),
        verdicts=len(calls),
        requests=round(scale * len(new)),
        cached=round(scale * sum(len(one.exchanges) for one in askings)),
        input_tokens=read,
        output_tokens=written,
        cost=connection.cost(version.definition.model, read, written) if connection else None,
    )


def money(amount: float) -> str:
    """In the operator's currency, which Jurat does not know. A small sum keeps two digits that count."""
    digits = next((digits for digits in range(2, 8) if amount >= 10 ** (1 - digits)), 8) if amount else 2
    return numeral(amount, f",.{digits}f")


def _most_output(version: JudgeVersion) -> int:
    return version.definition.token_cap or TOKENS_WITHOUT_CAP
