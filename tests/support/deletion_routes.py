from tests.support.route import OWNER, PROJECT, Route

ROUTES = [
    Route("delete_project", OWNER, PROJECT),
    Route("delete_project", OWNER, PROJECT, "post", 302, {"confirm": "support", "reason": "It is over."}),
]
