"""From a case to the requests that it takes, and from their replies to its verdict."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.batches import batches
from common.db.prepared import Given, prepared
from common.errors import Refused
from common.language.english import in_english
from common.text import digest
from judging.calling import body_for
from judging.llm.context_window import PADDING
from judging.llm.material import Material
from judging.llm.prompt import Payload, Prompt, case_message
from judging.llm.providers.base import Body
from judging.llm.replies import Reading, Unreadable
from judging.models import Call, Connection, Exchange, Fault, JudgeVersion, Order, Verdict
from judging.runs.probe_edits import CANARY
from judging.verdicts.pair_order import mapping_hash
from judging.verdicts.quotes import Quotable
from labeling.cases.attachments import stored_addresses_in
from labeling.cases.fields import CaseContent
from labeling.cases.images import image_data, with_image_data
from labeling.cases.steps import read_step, step_counts
from labeling.voting.ballots import Ballot

CONTROL_ANSWER = "This is a test of the connection."


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    payload: Payload
    body: Body
    key: str

    @property
    def text(self) -> str:
        return self.payload.text


class Asking:
    """One call, which takes one request, or one for each question, or none."""

    def __init__(self, version: JudgeVersion, connection: Connection | None, call: Call) -> None:
        self.version, self.connection, self.call = version, connection, call
        self.content = version.altered(call.case.content, call.probe) or call.case.content
        self.exchanges: dict[str, Exchange] = {}
        self.image_data: dict[str, str] = {}

    @cached_property
    def failed_checks(self) -> list[dict[str, Any]]:
        return run_checks(self.version, self.content)

    @cached_property
    def shown(self) -> dict[str, Any]:
        """The declared fields, by their stored names."""
        return CaseContent(self.content).shown(self.version.definition.fields)

    @cached_property
    def material(self) -> Material:
        version, shown = self.version, self.shown
        if version.message_format == 1:
            shown = with_image_data(version.project_id, shown)
        return Material.of(shown, self._ballot(), version.message_format)

    @cached_property
    def message(self) -> str:
        return case_message(self.material.parts)

    @cached_property
    def _payloads(self) -> list[tuple[Prompt, Payload]]:
        return [(one, self.version.kind.payload(one, self.material)) for one in self.version.prompts]

    def load_images(self) -> None:
        """Only for a call that is about to be sent, by a thread that has no database."""
        addresses = stored_addresses_in(dict(self.material.fields))
        self.image_data = image_data(self.version.project_id, addresses, is_to_judge=True)

    def body_to_send(self, request: Request) -> Body:
        if not (self.image_data and self.connection):
            return request.body
        return body_for(
            self.connection, self.version.definition, request.payload.with_image_data(self.image_data)
        )

    @property
    def is_barred(self) -> bool:
        """The model could not overrule the check, so it is not paid to try, nor sent what the check found."""
        return bool(self.failed_checks) and Verdict(failed_checks=self.failed_checks).is_barred

    @cached_property
    @in_english()
    def why_too_long(self) -> str:
        """Empty if it can be sent. It is stored with the verdict."""
        if self.connection is None:
            return ""
        if len(self.message) > (limit := self.version.definition.max_characters):
            cause = ngettext(
                "It has %(count)d character, and `max_characters` is %(limit)d.",
                "It has %(count)d characters, and `max_characters` is %(limit)d.",
                len(self.message),
            )
            return cause % {"count": len(self.message), "limit": limit}
        if size := self.connection.context_size:
            tokens = max(payload.tokens for _prompt, payload in self._payloads)
            if tokens > size:
                cause = ngettext(
                    "It has about %(count)d token, and the connection's context size is %(size)d.",
                    "It has about %(count)d tokens, and the connection's context size is %(size)d.",
                    tokens,
                )
                return cause % {"count": tokens, "size": size}
        return ""

    @cached_property
    def requests(self) -> list[Request]:
        if self.connection is None or self.is_barred or self.why_too_long:
            return []
        return [self._request(prompt, payload) for prompt, payload in self._payloads]

    def control_for(self, request: Request) -> Request:
        """The same request with nothing of the case in it."""
        answers = dict.fromkeys(self.version.questions.answer_fields, CONTROL_ANSWER)
        payload = self.version.kind.payload(request.prompt, Material.of(answers, self._ballot()))
        return self._request(request.prompt, payload)

    def padded(self, request: Request) -> Request:
        return self._request(request.prompt, request.payload.followed_by(PADDING))

    def next_request(self) -> Request | None:
        """None once there is a verdict to give. After one useless reply, the rest would be wasted."""
        for request in self.requests:
            if request.key not in self.exchanges:
                return request
            if isinstance(self._read(request, self.exchanges[request.key]), Unreadable):
                break
        return None

    def is_decisive(self, request: Request, exchange: Exchange) -> bool:
        reading = self._read(request, exchange)
        return isinstance(reading, Reading) and reading.is_decisive

    def verdict(self) -> Verdict:
        verdict = self.unanswered()
        if self.is_barred:
            return verdict
        if self.connection is None:
            # Between two answers that pass, checks have no preference.
            verdict.stated = bool(self.failed_checks) or not self.version.questions.is_pairwise
        elif self.why_too_long:
            verdict.fault, verdict.explanation = Fault.TOO_LONG, self.why_too_long
        quotable = Quotable(self.shown, self.message)
        for request in self.requests:
            exchange = self.exchanges[request.key]
            reading, ballot = self._read(request, exchange), self._ballot(request.prompt.asked)
            if isinstance(reading, Unreadable):
                verdict.explanation = str(reading)
                verdict.fault = exchange.fault or Fault.INVALID
                verdict.answers, verdict.evidence, verdict.wrong_steps = {}, {}, {}
                if exchange.looks_cut:
                    verdict.fault = Fault.TOO_LONG
                    verdict.explanation = _("The server dropped part of the prompt to fit its context.")
                break
            verdict.score, verdict.stated = reading.score, reading.stated
            verdict.deferred, verdict.explanation = reading.deferred, reading.explanation
            verdict.answers |= ballot.stored_answers(reading.answers)
            self._note_steps(verdict, reading, ballot)
            for shown, item in reading.evidence.items():
                name = ballot.stored_name(shown)
                places = quotable.find(item["quote"], first=name.partition(".")[0])
                verdict.evidence[name] = item | {"places": places or [], "invented": places is None}
        return verdict

    def unanswered(self, fault: str = "", explanation: str = "") -> Verdict:
        """A verdict with what is known apart from the answers."""
        call, version = self.call, self.version
        used = [self.exchanges[request.key] for request in self.requests if request.key in self.exchanges]
        return Verdict(
            project_id=version.project_id,
            version=version,
            case_id=call.case_id,
            call=call,
            order=call.order,
            repeat=call.repeat,
            probe=call.probe,
            mapping_hash=call.order
            and mapping_hash(version.salt, call.case.external_id, self.content, call.order),
            failed_checks=self.failed_checks,
            wrong_steps=steps_failing(self.failed_checks),
            fault=fault,
            explanation=explanation,
            exchange_ids=[exchange.pk for exchange in used],
            model=", ".join(sorted({exchange.model for exchange in used} - {""})),
            looks_cut=any(exchange.looks_cut for exchange in used),
            **{name: _total(used, name) for name in ("input_tokens", "output_tokens", "cost", "seconds")},
        )

    def _note_steps(self, verdict: Verdict, reading: Reading, ballot: Ballot) -> None:
        """The earliest that any request names. A step that the case lacks does not spoil the verdict."""
        counts = step_counts(self.shown) if reading.steps else {}
        for key, said in reading.steps.items():
            field = ballot.step_keys[key]
            with suppress(Refused):
                if step := read_step(said, counts.get(field, 0)):
                    verdict.wrong_steps[field] = min(step, verdict.wrong_steps.get(field, step))

    def _request(self, prompt: Prompt, payload: Payload) -> Request:
        assert self.connection
        provider, url, call = self.connection.provider, self.connection.base_url, self.call
        body = body_for(self.connection, self.version.definition, payload)
        place: object = url
        if self.connection.is_program:
            # A program's request does not say what will answer it, as one to a model does.
            judge = [self.version.name, self.version.definition.seed]
            place = [url, prompt.source_hash, self.connection.name, self.connection.function, *judge]
        if call.probe == CANARY:
            # So it is neither answered from the cache, nor ever answers for another run.
            place = [place, CANARY, call.run_id]
        # The order counts even where both answers, and so both requests, are the same.
        key = digest([self.version.project_id, provider, place, body, prompt.schema, call.order, call.repeat])
        return Request(prompt, payload, body, key)

    def _ballot(self, asked: Sequence[str] | None = None) -> Ballot:
        order = self.call.order
        return Ballot(self.version.questions, asked, order == Order.CANDIDATE_FIRST if order else None)

    def _read(self, request: Request, exchange: Exchange) -> Reading | Unreadable:
        if exchange.fault or exchange.looks_cut:
            return Unreadable()
        try:
            return self.version.kind.read(exchange.text, self._ballot(request.prompt.asked))
        except Unreadable as unreadable:
            return unreadable


def run_checks(version: JudgeVersion, content: Mapping[str, Any]) -> list[dict[str, Any]]:
    checks = version.definition.checks
    if not checks.names:
        return []
    whole = version.conversations_in(content)
    answers = CaseContent(content).answers
    if version.message_format == 1:
        answers = with_image_data(version.project_id, answers)
    else:
        answers = CaseContent(answers).readable
    return [
        failure.as_stored()
        | {"field": field, "places": Quotable({field: content[field]}).find(failure.quote) or []}
        for field, answer in answers.items()
        for failure in checks.run(answer, is_conversation=field in whole)
    ]


def steps_failing(failed_checks: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """The first of each conversation."""
    named = sorted((failure["step"], failure["field"]) for failure in failed_checks if "step" in failure)
    return {field: step for step, field in reversed(named)}


def fill_from_cache(askings: Sequence[Asking], *, retrying: bool, after_verdict: int) -> None:
    """Gives each request its latest reply. A retry passes over those that decided nothing before it."""
    keys = {request.key for asking in askings for request in asking.requests}
    # Usually none has a reply. Calls wait while this is asked, and the full query is slow to build.
    if not any(_exchanges_with(keys=list(batch)) for batch in batches(keys)):
        return
    exchanges = Exchange.objects.defer("request", "reply").order_by("pk")
    if after_verdict:
        exchanges = exchanges.filter(call__run__last_verdict__gte=after_verdict)
    stored = {
        exchange.key: exchange for batch in batches(keys) for exchange in exchanges.filter(key__in=batch)
    }
    for asking in askings:
        for request in asking.requests:
            if (exchange := stored.get(request.key)) and (
                not retrying or exchange.call_id == asking.call.pk or asking.is_decisive(request, exchange)
            ):
                asking.exchanges[request.key] = exchange


def _total(exchanges: Iterable[Exchange], name: str) -> Any:
    values = [getattr(exchange, name) for exchange in exchanges]
    return sum(values) if values and None not in values else None


@prepared
def _exchanges_with(keys: Given) -> QuerySet[Exchange, int]:
    return Exchange.objects.filter(key__in=keys).values_list("pk", flat=True)
