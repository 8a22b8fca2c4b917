from tests.support.route import OWNER, PROJECT, READERS, Route
from transfer.exports.kinds import Kind

SPEND = {"spend_test_cases": True}
CHOICES = {Kind.VERDICTS: {"judge": "judge"}}

ROUTES = [
    Route("transfer:exports", READERS, PROJECT),
    *(
        Route(
            "transfer:table",
            READERS,
            ("slug", f"{kind}_table", "csv"),
            data=CHOICES.get(kind, {}),
            is_page=False,
        )
        for kind in Kind
    ),
    Route("transfer:exam", OWNER, ("slug", "exam", "csv"), "post", 200, SPEND, is_page=False),
    Route("transfer:copy", OWNER, ("slug", "csv"), is_page=False),
    Route("api:export_copy", OWNER, ("slug", "jsonl")),
    Route("api:export", READERS, ("slug", "verdicts_table", "jsonl"), data=CHOICES[Kind.VERDICTS]),
    Route("api:export_exam", OWNER, ("slug", "exam", "jsonl"), "post", 200, SPEND),
]


def add_to_scene(scene):
    vars(scene).update({f"{kind}_table": kind.value for kind in Kind}, csv="csv", jsonl="jsonl")
