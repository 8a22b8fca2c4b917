"""One call through a connection, whether that is a model, a service or a function. No database."""

import json
from contextlib import suppress

from common.text import storable
from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload
from judging.llm.providers import PROVIDERS, Trip, ask
from judging.llm.providers.base import Body, Reply
from judging.models import Connection
from judging.programs.processes import call_function
from judging.programs.services import call_service


def body_for(connection: Connection, definition: JudgeDefinition, payload: Payload) -> Body:
    """Refuses what the connection could never be sent."""
    if connection.is_program:
        return dict(payload.fields)
    return PROVIDERS[connection.provider].build_body(definition, payload, connection.base_url)


def call(connection: Connection, body: Body, source_hash: str = "") -> Trip:
    """Raises `CallFailed`."""
    if not connection.is_program:
        return ask(connection, body)
    sent = json.dumps(body)
    if function := connection.named_function:
        returned, seconds = call_function(function, source_hash, sent)
        text = json.dumps(returned)
    else:
        text, seconds = call_service(connection, sent)
    return Trip(sent, text, seconds, Reply(text, "", _model_named_in(text), None, None))


def _model_named_in(text: str) -> str:
    """With this, a program can tell Jurat that what stands behind it has changed."""
    with suppress(ValueError, RecursionError):
        if isinstance(said := json.loads(text), dict) and isinstance(said.get("model"), str):
            return storable(said["model"])
    return ""
