"""What ties a judge file to its connection: the kind of that, and the hash of a function's source."""

from contextlib import suppress

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import quoted
from judging.judges.definition import JudgeDefinition
from judging.models import Connection, JudgeVersion


def check_fit(definition: JudgeDefinition, connection: Connection) -> None:
    if connection.is_program and definition.model:
        cause = _("The connection %(connection)s is a function or a service, so the judge takes no `model`.")
        raise Refused(cause % {"connection": quoted(connection.name)}, "bad_model")
    if not (connection.is_program or definition.model):
        raise Refused(
            _("A judge on the connection %(connection)s also needs a `model`.")
            % {"connection": quoted(connection.name)},
            "no_model",
        )


def source_hash_for(definition: JudgeDefinition) -> str:
    """As the files are now. Empty for a judge that is no function."""
    if not definition.connection:
        return ""
    connection = Connection.objects.filter(name=definition.connection).first()
    if connection is None and not definition.model:
        cause = _("The judge names no `model`, and there is no function or service called %(connection)s.")
        raise Refused(cause % {"connection": quoted(definition.connection)}, "no_connection")
    if connection is None:
        return ""
    check_fit(definition, connection)
    function = connection.named_function
    return function.source_hash() if function else ""


def source_has_changed(version: JudgeVersion) -> bool:
    """Where the files cannot be read, nothing can be run or said."""
    if version.definition.connection and not version.definition.model:
        with suppress(Refused):
            return source_hash_for(version.definition) != version.source_hash
    return False
