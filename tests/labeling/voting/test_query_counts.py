from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.invitations import invite
from tests.labeling.disputing import decide
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in

PAGES = ("disputes/", "cases/", "cases/?q=answer", "log/", "people/", "agreement/", "coverage/", "split/", "")
PAGES += ("disputes/settled/",)


def queries_by_page(slug, size):
    project = build.make_project(slug)
    numbers = range(3 * size)
    build.add_cases(project, [case_row(n, language=f"l{n % size}") for n in numbers])
    votes = {"first": PASS, "second": FAIL}
    build.add_votes(
        project,
        [
            {"case": f"c{n}", "annotator": f"{name}{n % size}", **vote}
            for n in numbers
            for name, vote in votes.items()
        ],
    )
    me = build.member(project, "me", "owner", "adjudicator")
    for number in range(size):
        decide(me, FAIL, f"c{number}")
        build.member(project, f"first{number}", "expert", "adjudicator")
        invite(owner=me, roles=["expert"])

    client, counts = signed_in(me), {}
    for page in PAGES:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"/projects/{slug}/{page}").status_code == 200
        counts[page] = len(queries)
    return counts


def test_a_list_page_takes_the_same_queries_whatever_its_rows(db):
    few = queries_by_page("few", 2)

    assert queries_by_page("many", 12) == few
    assert max(few.values()) <= 25
