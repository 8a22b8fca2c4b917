"""Taking a person's name off their work. History points to participants, so it stays as it is."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import CASCADE, CharField, F, Field, JSONField, TextField

from accounts.users import find_user, hold_accounts
from common.db.sqlite.erase import empty_write_ahead_log, overwrite_freed_space
from common.errors import Refused
from common.text import listed, quoted
from labeling.models import Participant, Project, Tombstone, User
from labeling.projects.event_log import record_event
from labeling.projects.members import VOTER_MARK, set_roles
from transfer.project_rows import project_models, rows_of


@dataclass(frozen=True)
class Anonymised:
    """`mentions` counts, by project and kind of text, the rows in which someone typed the name."""

    alias: str
    projects: list[str]
    mentions: dict[tuple[str, str], int]


def anonymise(name: str, *, only_in: Project | None = None) -> Anonymised:
    """Their account, the voters linked to it, and everyone of that name in any project.

    With `only_in`, just the imported voter of that name there.
    """
    name, alias = User.normalize_username(name.strip()), _new_alias()
    overwrite_freed_space()
    with transaction.atomic():
        hold_accounts()
        user = None if only_in else find_user(name)
        people = _find_people(name, user, only_in)
        spellings = {name, *(person.name.removesuffix(VOTER_MARK) for person in people), *_other_names(user)}
        pattern = re.compile(
            rf"(?<![^\W_])({'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})(?![^\W_])",
            re.IGNORECASE,
        )
        projects: list[Project] = []
        for person in people:
            if person.project in projects:
                _rename(person, _new_alias(), pattern)
            else:
                _rename(person, alias, pattern)
                projects.append(person.project)
        if user:
            _close_account(user, alias)
    empty_write_ahead_log()
    return Anonymised(alias, [project.slug for project in projects], Counter(_mentions(projects, pattern)))


def _new_alias() -> str:
    return f"anonymous-{token_hex(4)}"


def _find_people(name: str, user: User | None, only_in: Project | None) -> list[Participant]:
    everyone = (
        Participant.objects.filter(project__hidden_at=None)
        .select_related("project", "link__person")
        .order_by("project", F("user").asc(nulls_last=True), "pk")
    )
    people = [
        person
        for person in (everyone.filter(project=only_in) if only_in else everyone)
        if (user and person.counted_as.user_id == user.pk)
        or name.casefold() in (person.name.casefold(), person.name.removesuffix(VOTER_MARK).casefold())
    ]
    if not (people or user):
        raise Refused(f"Nobody is called {quoted(name)}.", "no_such_person")
    if only_in and not (people := [person for person in people if person.user_id is None]):
        raise Refused(
            (f"{quoted(name)} has an account, so they are anonymised in every project or in none."),
            "has_account",
        )
    for person in people:
        person.project.hold()
    if alone := [
        person.project.slug
        for person in people
        if person.is_owner and person.project.participants.filter(is_owner=True).count() == 1
    ]:
        raise Refused(
            f"They are the only owner of {listed(alone)}. Make someone else an owner first.",
            "last_owner",
        )
    return people


def _other_names(user: User | None) -> list[str]:
    return [name for name in (user.email, user.get_full_name()) if name] if user else []


def _rename(person: Participant, alias: str, pattern: re.Pattern[str]) -> None:
    project = person.project
    set_roles(person=person, roles=[])
    Participant.objects.filter(pk=person.pk).update(name=alias, user=None)
    for pk, file_name in project.imports.values_list("pk", "file_name"):
        if pattern.search(file_name):
            project.imports.filter(pk=pk).update(file_name=pattern.sub(alias, file_name))
    record_event(project, "person.anonymised", actor=person)


def _close_account(user: User, alias: str) -> None:
    """Its tokens and identities go with it. A tombstone cannot change, so one that it signed keeps a stub."""
    for session in Session.objects.iterator():
        if session.get_decoded().get("_auth_user_id") == str(user.pk):
            session.delete()
    if not Tombstone.objects.filter(deleted_by=user).exists():
        user.delete()
        return
    for relation in User._meta.related_objects:
        if relation.on_delete is CASCADE:
            relation.field.model._base_manager.filter(**{relation.field.name: user}).delete()
    stub = User(pk=user.pk, username=alias, is_active=False)
    stub.set_unusable_password()
    stub.save()


def _mentions(projects: Collection[Project], pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Typed text is history, and some of it is hashed, so it is only pointed out."""
    for project in projects:
        for model in project_models():
            names = [field.name for field in model._meta.concrete_fields if _is_typed(field)]
            rows = rows_of(model, project.pk).values_list(*names).iterator() if names else ()
            for row in rows:
                for name, value in zip(names, row, strict=True):
                    if any(map(pattern.search, _texts_in(value))):
                        yield project.slug, f"{model._meta.verbose_name} {name}"


def _is_typed(field: "Field[Any, Any]") -> bool:
    return isinstance(field, CharField | TextField | JSONField) and not field.choices


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(item)
