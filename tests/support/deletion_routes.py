from tests.support.route import OWNER, PROJECT, Route

ROUTES = [
    Route("transfer:delete", OWNER, PROJECT),
    Route("transfer:delete", OWNER, PROJECT, "post", 302, {"confirm": "support", "reason": "It is over."}),
]
