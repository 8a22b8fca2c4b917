from labeling.projects.members import set_roles
from labeling.projects.pilot import start_pilot
from labeling.splits.locks import lock_test_split
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.labeling.disputing import configure, decide, dispute_url, voted
from tests.labeling.labels.test_doubts import Locked
from tests.releases.releasing import Team
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in, words_of
from tests.support.splitting import split_cases

NOTHING = ["Nothing waits for you right now"]
ADD_JUDGE = "Add a judge: a model that answers the same questions, to compare with the labels"
COMPARE = "See how the judges compare with the labels"
NOBODY = (
    "Some disputes have nobody to rule on them. "
    "Add an adjudicator to decide them, or let the voters agree by consensus"
)


def steps(person):
    """Each step's button must lead to a page that this person may open."""
    client = signed_in(person)
    page = client.get("/projects/support/")
    for step in page.context["progress"].steps:
        assert step.sentence in words_of(page)
        assert not step.url or client.get(step.url).status_code == 200
    return [step.sentence for step in page.context["progress"].steps]


def test_each_role_is_told_its_next_step_all_round_the_loop(db):
    project = build.make_project()
    owner, adjudicator, viewer = (build.member(project, role) for role in ("owner", "adjudicator", "viewer"))
    assert steps(owner) == [
        "Import the answers to be labelled",
        "Invite experts to label the answers: each case needs 2, and the project has 0",
    ]

    build.add_cases(project, [case_row(1), case_row(2)])
    ann, ben = (build.member(project, name, "expert") for name in ("ann", "ben"))
    assert (steps(ann), steps(owner), steps(adjudicator)) == (
        ["2 cases could use your vote"],
        NOTHING,
        NOTHING,
    )

    for expert, answers in ((ann, PASS), (ann, PASS), (ben, PASS), (ben, FAIL)):
        disputed = build.vote_next(expert, answers).case.external_id
    assert (steps(adjudicator), steps(ann)) == (["1 dispute waits for your ruling"], NOTHING)
    signed_in(adjudicator).get(dispute_url(project, disputed))
    assert steps(ann) == ["1 vote of yours is being discussed"]

    decide(adjudicator, FAIL, disputed)
    assert (steps(owner), steps(ann)) == (
        [ADD_JUDGE, "Set test cases aside before you tune a judge"],
        NOTHING,
    )
    split_cases(project=project, test=0.5, seed=1)
    assert steps(owner) == [
        ADD_JUDGE,
        "Lock the test cases once they are labelled, so that they cannot change",
    ]
    lock_test_split(project=project)
    assert (steps(owner), steps(viewer)) == ([ADD_JUDGE], NOTHING)

    build.add_verdicts(project, [{"case": "c1", **PASS}, {"case": "c2", **PASS}])
    assert steps(owner) == steps(viewer) == ["See how the judges compare with the labels"]
    build.add_cases(project, [case_row(3)])
    assert steps(owner)[0] == "1 case is not yet in dev or test, and is placed at the next run"


def test_an_owner_hears_of_disputes_that_nobody_can_rule_on(db):
    project = voted([PASS, FAIL])
    ann, ben = (
        build.voter_as_member(project, name, "owner", "expert", "adjudicator") for name in ("ann", "ben")
    )
    assert steps(ann) == [NOBODY]

    configure(ann, by_consensus=True)
    assert steps(ann) == steps(ben) == ["1 dispute waits for your ruling"]
    configure(ann, by_consensus=False)
    set_roles(person=ben, roles=[])
    assert steps(ann) == ["1 dispute waits for your ruling"]


def test_a_finished_pilot_sends_the_owner_to_the_agreement(db):
    project = build.make_project(cases=3, votes_per_case=1)
    owner, expert = build.member(project, "owner"), build.member(project, "expert")
    start_pilot(owner=owner, size=1)
    assert steps(expert) == ["1 case could use your vote"]

    project.refresh_from_db()
    build.vote_next(expert, PASS)

    assert steps(expert) == NOTHING
    assert steps(owner)[0].startswith("The pilot round is done.")


def test_a_corrected_test_label_asks_for_a_new_lock(db):
    world, relock = Locked(), "A locked label has changed, so an exam needs a new lock"
    world.doubt()
    assert relock not in steps(world.owner)

    for expert in (world.ann, world.ben):
        build.vote_next(expert, FAIL)
    assert relock in steps(world.owner)

    lock_test_split(project=world.project)
    assert relock not in steps(world.owner)


def test_an_owner_is_led_from_a_passed_exam_to_a_decision(db):
    team = Team(frozen=False)
    lock_test_split(project=team.project)
    start_exam(version=team.version)
    assert steps(team.olga) == [f"{team.version} has passed its exam. Freeze it for use on releases", COMPARE]

    freeze(version=team.version)
    assert steps(team.olga) == ["A judge is frozen. Give it the answers of your next release", COMPARE]

    evaluation = team.evaluate(["fine"])
    assert steps(team.olga) == [f"Decide whether to ship the release {evaluation.name}", COMPARE]
    assert steps(build.member(team.project, "viewer")) == [COMPARE]

    team.decide(evaluation, "hold", "Not this week.")
    assert steps(team.olga) == [COMPARE]
