from tests.support.route import OWNER, PROJECT, Route

REASON = {"reason": "A slip."}
ROUTES = [
    Route("transfer:withdrawn", OWNER, PROJECT),
    Route("transfer:withdrawn", OWNER, PROJECT, "post", 302, REASON),
    Route("transfer:withdraw_found", OWNER, PROJECT, "post", 302, REASON),
    Route("transfer:change_case", OWNER, ("slug", "test_case")),
    Route("transfer:change_case", OWNER, ("slug", "test_case"), "post", 302, REASON | {"do": "withdraw"}),
    Route("transfer:change_open_case", OWNER, ("slug", "number"), status=404, is_page=False),
    Route("transfer:undo_import", OWNER, ("slug", "first_import"), "post", 302, REASON),
    Route("api:withdraw_cases", OWNER, PROJECT, "post", 200, REASON | {"ids": ["c1"]}),
    Route("api:restore_cases", OWNER, PROJECT, "post", 200, REASON | {"ids": ["c1"]}),
    Route("api:erase_case", OWNER, PROJECT, "post", 200, REASON | {"id": "c1", "confirm": "c1"}),
    Route("transfer:delete", OWNER, PROJECT),
    Route("transfer:delete", OWNER, PROJECT, "post", 302, {"confirm": "support", "reason": "It is over."}),
]
