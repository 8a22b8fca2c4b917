"""Projects, people, disputes and splits through the API. The route table has who may call what."""

from labeling.models import Sighting
from tests.api.calling import Caller
from tests.support import build
from tests.support.build import FAIL, PASS, case_row

TWO_CRITERIA = f"{build.RUBRIC}  tone: {{question: Kind?, labels: [warm, plain, rude], failing: [rude]}}\n"


def with_a_dispute(**options):
    """c1 is disputed, c2 is settled, and c3 has one of its two votes."""
    project = build.make_project(**options)
    build.add_cases(project, [case_row(n, model="secret-model") for n in (1, 2, 3)])
    cast = [
        ("c1", "ann", PASS),
        ("c1", "bob", FAIL),
        ("c2", "ann", PASS),
        ("c2", "bob", PASS),
        ("c3", "ann", FAIL),
    ]
    build.add_votes(project, [{"case": case, "annotator": who, **vote} for case, who, vote in cast])
    return project


def test_a_setting_that_is_left_out_stays_as_it_is(db):
    owner = Caller(build.member(build.make_project(shown_fields=["language"], votes_per_case=3), "owner"))

    changed = owner.send("patch", "", {"by_consensus": True})

    assert changed == owner.get("")
    assert (changed["by_consensus"], changed["votes_per_case"], changed["shown_fields"]) == (
        True,
        3,
        ["language"],
    )


def test_an_invitation_gives_its_roles_once_and_removal_takes_the_project_away(db):
    owner = Caller(build.member(build.make_project(), "owner"))
    guest = Caller(build.member(build.make_project("other"), "guest", "viewer"))
    made = owner.post("invitations/", {"roles": ["expert"]}, 201)
    assert made["link"].endswith(f"/join/{made['secret']}/")
    assert made["secret"] not in str(owner.rows("invitations/"))

    assert guest.post("/api/v1/join/", {"secret": made["secret"]})["roles"] == ["expert"]
    guest.post("/api/v1/join/", {"secret": made["secret"]}, 404)
    assert guest.rows("/api/v1/projects/", "slug") == ["support", "other"]

    me, them = owner.rows("members/", "id")
    owner.send("delete", f"members/{them}/", status=204)
    assert guest.rows("/api/v1/projects/", "slug") == ["other"]
    assert "needs an owner" in owner.send("delete", f"members/{me}/", status=400)["detail"]


def test_a_change_of_meaning_is_a_new_version_that_asks_again(db):
    owner = Caller(build.member(with_a_dispute(), "owner"))
    file = build.RUBRIC.replace("correct?", "complete?")

    owner.post(
        "rubrics/", {"file": file, "replaces": 1, "reason": "Stricter.", "new_meaning": ["correct"]}, 201
    )

    assert owner.rows("rubrics/", "file") == [file, build.RUBRIC]
    assert owner.rows("cases/", "state") == ["open"] * 3


def test_lists_and_their_counts_hold_only_what_the_pages_show(db):
    project = with_a_dispute()
    viewer = Caller(build.member(project, "viewer"))
    voter = Caller(build.member(project, "voter", "viewer", "expert"))
    waiting = viewer.rows("cases/", "key", id="c3")[0]

    assert viewer.rows("cases/", "state") == ["disputed", "accepted", "open"]
    assert (viewer.get("votes/")["count"], viewer.rows("votes/", "case")) == (2, ["c2", "c2"])
    assert viewer.rows("votes/", "case", annotator="ann") == ["c2"]
    assert viewer.get("votes/", case="c3") == viewer.get("votes/", case="nothing")
    assert viewer.rows("cases/", "id", q="answer 3", slice="Model=SECRET-model") == ["c3"]
    assert (voter.get("cases/")["count"], voter.rows("cases/", id="c3"), voter.rows("cases/", q="c3")) == (
        2,
        [],
        [],
    )
    assert voter.get(f"cases/{waiting}/", 404) == voter.get("cases/999999/", 404)


def test_whoever_is_sent_a_label_is_on_record_as_having_seen_it(db):
    project = with_a_dispute()
    build.add_labels(project, [{"case": "c2", **FAIL}])
    build.add_verdicts(project, [{"case": case, **PASS} for case in ("c1", "c2", "c3")])

    for number, path in enumerate(
        ["cases/?id=c2", "votes/", "rulings/", "verdicts/?judge=judge", "judges/judge/1/report/"]
    ):
        reader = build.member(project, f"reader{number}", "viewer")
        Caller(reader).get(path)

        seen = Sighting.objects.filter(participant=reader).values_list("case__external_id", flat=True)
        assert list(seen) == ["c2"], path


def test_a_dispute_is_blind_until_a_ruling_settles_it_and_the_votes_stay(db):
    project = with_a_dispute()
    adjudicator, viewer = (Caller(build.member(project, role)) for role in ("adjudicator", "viewer"))
    [listed] = adjudicator.rows("disputes/", kind="decisive")
    path = f"disputes/{listed['key']}/"

    adjudicator.post(f"{path}comments/", {"text": "Which is it?"}, 204)
    dispute = adjudicator.get(path)

    assert listed["differing"] == ["correct"]
    assert [vote["who"] for vote in dispute["votes"]] == ["Voter 1", "Voter 2"]
    assert [entry["text"] for entry in dispute["history"]] == ["Which is it?"]
    assert not any(word in str([listed, dispute]) for word in ("'ann'", "'bob'", "secret", "'c1'"))

    ruling = {"answers": FAIL, "cause": "slip", "reason": "Wrong."}
    adjudicator.post(f"{path}ruling/", ruling | {"seen": "stale"}, 409)
    assert adjudicator.post(f"{path}ruling/", ruling | {"seen": dispute["seen"]}, 201) == {
        "needs_confirming": False
    }
    assert viewer.rows("votes/", "answers", case="c1") == [PASS, FAIL]
    assert [(row["adjudicator"], row["answers"]) for row in viewer.rows("rulings/")] == [
        ("adjudicator", FAIL)
    ]
    assert viewer.rows("cases/", "settled_by", state="rejected") == ["ruled"]


def test_an_expert_amends_and_flags_and_an_adjudicator_sweeps_the_minor_dispute(db):
    project = build.make_project(rubric=TWO_CRITERIA, cases=2)
    first, second = (Caller(build.member(project, name, "expert")) for name in ("first", "second"))
    adjudicator = Caller(build.member(project, "adjudicator"))
    for expert in (first, second):
        vote = f"/api/v1/assignments/{expert.post('next/')['assignment']}/vote/"
        expert.post(vote, {"answers": PASS | {"tone": "warm"}}, 201)
    second.send("put", vote, {"answers": PASS | {"tone": "plain"}})
    skip = f"/api/v1/assignments/{first.post('next/')['assignment']}/skip/"
    first.post(skip, {"reason": "Garbled.", "broken": True}, 204)

    flagged, minor = adjudicator.rows("disputes/")
    assert (flagged["kind"], minor["kind"], minor["differing"]) == ("flagged", "minor", ["tone"])
    adjudicator.post(f"disputes/{flagged['key']}/dismiss/", {"reason": "It reads well."}, 204)
    assert adjudicator.get("disputes/minor/")["count"] == 1
    assert adjudicator.post("disputes/minor/", {"rule": "kinder", "reason": "Minor."}) == {
        "ruled": 1,
        "proposed": 0,
    }
    assert adjudicator.get(f"disputes/{minor['key']}/")["status"] == "settled"


def test_splitting_and_locking_twice_give_the_same(db):
    project = build.make_project(cases=10)
    build.add_labels(project, [{"case": f"c{n}", **PASS} for n in range(1, 11)])
    owner, draw = Caller(build.member(project, "owner")), {"test": 0.5, "reserve": 0.2, "seed": 7, "by": []}

    split, lock = owner.post("split/", draw), owner.post("locks/")

    assert split == {"dev": 3, "test": 5, "reserve": 2, "unplaced": 0, "draws": [draw], "last_draw": 1}
    assert (owner.post("split/", draw), owner.post("locks/"), owner.rows("locks/")) == (split, lock, [lock])
    assert (lock["cases"], lock["left_out"], lock["outdated"]) == (5, 0, False)
