from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from common.db.prepared import prepared
from labeling.models import Case, Project
from tests.support import build

ODD_NAME = 'It\'s 100%s \\ %% "größer"'


@prepared
def cases_among(ids, project, *, newest_first):
    cases = Case.objects.filter(pk__in=ids, case_set__project=project).select_related("imported")
    return cases.order_by("-pk" if newest_first else "pk")


@prepared
def projects_named(slug, before):
    return Project.objects.filter(slug=slug, created_at__lt=before).values_list("slug", "shown_fields")


@prepared
def projects_of_an_odd_name(before):
    return Project.objects.filter(name=ODD_NAME, created_at__lt=before).values_list("slug", flat=True)


def test_it_gives_the_rows_that_django_would(db):
    project = build.make_project(cases=3)
    cases = list(project.cases.order_by("pk"))
    ids = [case.pk for case in cases]

    found = cases_among(ids=ids, project=project.pk, newest_first=False)

    assert [(one, one.content, one.imported.touched_at) for one in found] == [
        (one, one.content, one.imported.touched_at) for one in cases
    ]
    assert cases_among(ids=ids[:2], project=project.pk, newest_first=True) == [cases[1], cases[0]]
    assert cases_among(ids=[], project=project.pk, newest_first=True) == []


def test_no_result_is_kept(db):
    later = timezone.now() + timedelta(minutes=1)
    assert projects_named(slug="support", before=later) == []

    project = build.make_project(shown_fields=["language"])

    assert projects_named(slug="support", before=later) == [("support", ["language"])]
    assert projects_named(slug="support", before=project.created_at) == []
    assert projects_named(slug="%s' OR ''='", before=later) == []


def test_a_constant_stays_the_text_that_it_was(db):
    build.make_project("odd", name=ODD_NAME)
    build.make_project("plain")

    assert projects_of_an_odd_name(before=timezone.now() + timedelta(minutes=1)) == ["odd"]


def test_each_thread_has_its_own_arguments_and_connection(committed_db):
    project = build.make_project(cases=8)
    ids = list(project.cases.values_list("pk", flat=True))

    def ask(pk):
        try:
            return {cases_among(ids=[pk], project=project.pk, newest_first=False)[0].pk for _ in range(20)}
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, ids)) == [{pk} for pk in ids]
