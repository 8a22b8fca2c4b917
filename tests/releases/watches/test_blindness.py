"""Nothing that a watch shows may tell the verdict on a case that people have yet to settle."""

import json
import re
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.urls import reverse

from releases.models import Arrival, Watch
from releases.watches.inbox import take_in
from tests.releases.releasing import Team, read_the_answer
from tests.releases.watching import afresh, flow, report_of, watch_for, work

pytestmark = pytest.mark.django_db

MOMENTS = re.compile(r'\d\d:\d\d[\d:.+Z]*|value="\w{16,}[^"]*"|nonce="[^"]*"')


def what_is_shown(client, team, watch):
    place = [team.project.slug, watch.name]
    pages = [
        client.get(reverse("releases:watch", args=place)),
        client.get(reverse("releases:watch_review", args=place)),
    ]
    for show in ("all", "escaped", "audited", "critical_fail", "not_passed", "unscored"):
        pages.append(client.get(reverse("releases:watch_cases", args=place), {"show": show}))
    for case_id in ("secret", "copy"):
        pages.append(client.get(reverse("releases:watch_case", args=place), {"id": case_id}))
    texts = [*(f"{page.status_code} {page.text}" for page in pages), json.dumps(report_of(watch).as_dict())]
    return [MOMENTS.sub("", text) for text in texts]


def test_every_page_is_the_same_whatever_the_judge_said_of_an_audited_case(client, fake_llm):
    team = Team(fake_llm)
    watch = watch_for(team.version, audit=4)
    flow(watch, ["fine", "sly", "muddle"])
    team.label()
    client.force_login(team.olga.user)
    arrivals = [
        Arrival(external_id=name, content={"input": "Why?", "answer": "WORD"}) for name in ("secret", "copy")
    ]
    Watch.objects.update(audits_due=1)

    worlds = []
    for word in ("fine", "promise", "muddle", "puzzle"):
        with transaction.atomic():
            fake_llm.respond = lambda request, word=word: read_the_answer(_saying(word))
            take_in(watch, arrivals)
            work(watch)
            assert afresh(watch).start.audits.count() == 4
            worlds.append(what_is_shown(client, team, watch))
            transaction.set_rollback(True)

    assert all(world == worlds[0] for world in worlds)
    assert [text[:3] for text in worlds[0][-3:-1]] == ["404", "404"]


def _saying(word):
    return SimpleNamespace(material=word)


def test_an_evaluation_of_the_same_answers_keeps_their_verdicts_hidden(client, fake_llm):
    team = Team(fake_llm)
    watch = watch_for(team.version, audit=1)
    flow(watch, ["promise"])
    rows = [{"id": "same", **watch.cases.get().content}, {"id": "other", "input": "Why?", "answer": "fine"}]
    evaluation = team.evaluate(rows, audit_size=0)
    client.force_login(team.olga.user)
    place = [team.project.slug, evaluation.number]

    def status_of(case_id):
        return client.get(reverse("releases:case", args=place), {"id": case_id}).status_code

    assert (status_of("same"), status_of("other")) == (404, 200)
    for page in ("evaluation", "cases", "review"):
        assert (
            "1 case is hidden until the watch live"
            in client.get(reverse(f"releases:{page}", args=place)).text
        )

    team.label()

    assert status_of("same") == 200
