"""Projects to open in the browser."""

from tests.support.build import add_cases, add_votes, case_row, make_project, member

RUBRIC = """
guidelines: Judge **the facts** alone.
criteria:
  correct:
    question: Is the answer correct?
    labels: [pass, fail]
  clarity:
    question: How clear is it?
    scale: {1: Muddled, 2: Usable, 3: Plain}
    accept_from: 2
    anchors: [{score: 3, answer: Turn it off and on., why: Nothing to misread.}]
"""
PAIRWISE = """
kind: pairwise
criteria:
  correct:
    question: Is it correct?
preference:
  question: Which is better?
"""
CHAT = [
    {"role": "system", "content": "You answer for a bicycle shop."},
    {"role": "user", "content": "Where is order 41?"},
    {
        "role": "assistant",
        "tool_calls": [{"type": "function", "function": {"name": "find_order", "arguments": '{"id": 41}'}}],
    },
    {"role": "tool", "content": '{"state": "sent"}'},
    {"role": "user", "content": "Has it left yet?"},
]
MARKDOWN = (
    "# Your order\n\nIt has **left**, see [tracking](https://shop.invalid/41).\n\n- by `post`\n- insured\n\n"
    "> Signed for.\n\n| Day | Place |\n|---|---|\n| Monday | Depot |\n\n```json\n{}\n```"
)
PASSAGES = [f"Passage {number}. " + "Parcels leave the depot on weekdays. " * 30 for number in range(1, 6)]


def pair_row(number):
    return {"id": f"c{number}", "input": f"Question {number}?", "baseline": "Old.", "candidate": "New."}


def expert_with(*rows, rubric=RUBRIC, slug="support", **options):
    project = make_project(slug, rubric=rubric, **{"votes_per_case": 1} | options)
    add_cases(project, rows)
    return member(project, "expert")


def disputed(count=1, *, slug="support", **columns):
    """Two voters agree that each case's clarity is 3, and differ on whether it is correct."""
    project = make_project(slug, rubric=RUBRIC)
    numbers = range(1, count + 1)
    add_cases(project, [case_row(number, **columns) for number in numbers])
    votes = [
        {"case": f"c{number}", "annotator": name, "correct": answer, "clarity": 3, "note": f"I say {answer}."}
        for number in numbers
        for name, answer in (("ann", "pass"), ("ben", "fail"))
    ]
    add_votes(project, votes)
    return project


def first_dispute(visit, adjudicator, **options):
    case = adjudicator.project.cases.filter(status="disputed").earliest("dispute", "position")
    return visit(adjudicator, "labeling:dispute", case.pk, **options)
