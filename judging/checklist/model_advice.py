"""Asking a model about a checklist. It only advises: an edit goes through the review, and to a person."""

import json
import logging
from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from common.clock import time_left, within
from common.errors import Refused
from common.language.english import in_english
from common.text import is_storable, quoted
from judging.checklist import item_audit, proposals
from judging.checklist.answers import has_items
from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload
from judging.llm.providers import PROVIDERS, ask
from judging.llm.providers.base import CallFailed
from judging.models import Connection, Consultation, Fault, JudgeVersion
from labeling.models import Participant
from labeling.projects.event_log import record_event

logger = logging.getLogger(__name__)

# One reply covers the whole checklist, so a judge's own cap would often cut it off.
TOKEN_CAP = 4_000
PATIENCE = timedelta(seconds=settings.JURAT_CALL_SECONDS + 60)
# A command makes its own call, and a sweep must not take that from it.
HEAD_START = timedelta(seconds=3)
MAX_MODEL_CHARACTERS = 200

_KINDS = {
    Consultation.Kind.AUDIT: (item_audit.question, item_audit.read),
    Consultation.Kind.PROPOSALS: (proposals.question, proposals.read),
}


def prepare_consultation(
    *,
    version: JudgeVersion,
    kind: Consultation.Kind,
    connection: str | None = None,
    model: str | None = None,
    actor: Participant | None = None,
) -> Consultation:
    """Of the judge's own model, unless another is named. `consult` then makes the call."""
    definition = version.definition
    if not has_items(version):
        raise Refused(_("%(judge)s answers no items.") % {"judge": version}, "no_checklist")
    name, model = connection or definition.connection, (model or "").strip() or definition.model
    if not (name and model):
        raise Refused(
            _("%(judge)s calls no model. Name a connection and a model to ask.") % {"judge": version},
            "no_model",
        )
    if len(model) > MAX_MODEL_CHARACTERS or not is_storable(name + model):
        raise Refused(_("That is not the name of a model."), "bad_model")
    if (endpoint := Connection.objects.filter(name=name).first()) is None:
        raise Refused(
            _("There is no connection %(connection)s.") % {"connection": quoted(name)}, "no_connection"
        )
    if endpoint.is_program:
        raise Refused(_("%(connection)s is no model's endpoint.") % {"connection": quoted(name)}, "no_model")
    endpoint.check_key()

    prompt, message, cases = _KINDS[kind][0](version)
    asker = asker_for(definition, endpoint, model)
    body = PROVIDERS[endpoint.provider].build_body(asker, Payload.of(prompt, message), endpoint.base_url)
    with transaction.atomic():
        record_event(version.project, "checklist.consulted", actor=actor, judge=str(version))
        return Consultation.objects.create(
            version=version,
            kind=kind,
            connection=endpoint,
            model=model,
            request=json.dumps(body),
            cases=cases,
        )


@shared_task
@in_english()
def consult(consultation_id: int) -> None:
    """Makes the call once, however often the task is delivered."""
    waiting = Consultation.objects.filter(pk=consultation_id)
    consultation = waiting.first()
    # Another worker may have the key.
    if not (consultation and consultation.connection.has_key):
        return
    if not waiting.filter(sent_at__isnull=True).update(sent_at=timezone.now()):
        return
    try:
        trip = ask(consultation.connection, consultation.body)
        read = _KINDS[Consultation.Kind(consultation.kind)][1]
        consultation.reply, fault = trip.received, trip.reply.fault
        consultation.findings = None if fault else read(consultation, trip.reply.text)
        if consultation.findings is None:
            consultation.trouble = Fault(fault or Fault.INVALID).sentence
    except CallFailed as failure:
        consultation.trouble = str(failure)
    except Exception as error:
        # Its message may hold the key or a case, so only its kind is told.
        logger.error("Consultation %d raised %s", consultation_id, type(error).__name__)
        consultation.trouble = _("The call raised %(error)s.") % {"error": type(error).__name__}
    consultation.save(update_fields=["reply", "findings", "trouble"])


def unsent_consultations() -> list[Consultation]:
    """Those whose task was lost, that somebody still waits for, and that this process has the key for."""
    awaited = Consultation.objects.filter(within("created_at", PATIENCE), sent_at=None)
    unsent = awaited.exclude(within("created_at", HEAD_START))
    return [one for one in unsent.select_related("connection").defer("request") if one.connection.has_key]


def latest_consultation(version: JudgeVersion, kind: Consultation.Kind) -> Consultation | None:
    """Accepting one edit makes a new version, which inherits the findings on the items that it left alone."""
    of_judge = Consultation.objects.filter(
        version__project=version.project, version__name=version.name, kind=kind
    )
    inherited = Q(version__number__lt=version.number, findings__isnull=False)
    asked = of_judge.filter(Q(version=version) | inherited).defer("request", "reply")
    if (found := asked.order_by("version__number", "pk").last()) is None:
        return None
    if found.version != version:
        found.findings = [one for one in found.findings or () if _still_holds(found, one["item"], version)]
        return found if found.findings else None
    if found.is_waiting and not time_left(found.created_at + PATIENCE, PATIENCE):
        found.trouble = _("No reply came. The server may have been restarted.")
    return found


def _still_holds(consultation: Consultation, item: str, version: JudgeVersion) -> bool:
    """The task is the same, and the item is worded as it was, or is still to be added."""
    then, now = (
        (item_audit.task_description(one), getattr(one.questions.criteria.get(item), "question", None))
        for one in (consultation.version, version)
    )
    return then == now


def asker_for(definition: JudgeDefinition, connection: Connection, model: str) -> JudgeDefinition:
    """Another model may refuse this one's parameters."""
    is_same = (connection.name, model) == (definition.connection, definition.model)
    parameters = dict(definition.parameters) if is_same else {}
    if connection.provider == Connection.Provider.ANTHROPIC:
        parameters.setdefault("max_tokens", TOKEN_CAP)
    for name in parameters.keys() & {"max_tokens", "max_completion_tokens"}:
        parameters[name] = max(definition.token_cap or 0, TOKEN_CAP)
    return definition.model_copy(update={"model": model, "parameters": parameters})
