from tests.support.build import FAIL, PASS
from tests.support.route import ANYONE, OWNER, PROJECT, READERS, ROLES, Route

EVALUATION = ("slug", "evaluation")
BATCH = {"judge": "judge", "seed": 1, "cases": [{"answer": "New."}], "verdicts": [{"case": 1, **PASS}]}

ROUTES = [
    Route("schema", ANYONE),
    Route("api_unknown", ANYONE, status=404, is_page=False),
    Route("api:next", {"expert"}, PROJECT, "post"),
    Route("api:vote", {"expert"}, ("assignment",), "post", 201, {"answers": PASS}, absent_for=ROLES),
    Route("api:vote", {"expert"}, ("answered",), "put", 200, {"answers": FAIL}, absent_for=ROLES),
    Route("api:skip", {"expert"}, ("assignment",), "post", 204, {"reason": "Not mine."}, absent_for=ROLES),
    Route("api:judges", OWNER, PROJECT, "post", 201, {"file": "name: posted"}),
    Route("api:evaluations", OWNER, PROJECT, "post", 201, BATCH),
    Route("api:evaluation", READERS, EVALUATION),
]
