from tests.support.route import ANYONE, SIGNED_IN, Route

ROUTES = [
    Route("health", ANYONE),
    Route("sign_in", ANYONE),
    Route("sign_out", SIGNED_IN, method="post", status=302),
    Route("first_account", ANYONE, ("wrong_token",), status=404),
    Route("choose_password", ANYONE, ("wrong_token", "wrong_token")),
]
