from judging.connections import save_connection
from labeling.models import Webhook
from labeling.projects.voter_links import find_voter, link_voter
from tests.support.route import ANYONE, OWNER, ROLES, SIGNED_IN, Route

ROUTES = [
    Route("health", ANYONE),
    Route("readiness", ANYONE, is_page=False),
    Route("operations", OWNER, absent_for=ROLES),
    Route("new_endpoint", OWNER, absent_for=ROLES),
    Route("endpoint", OWNER, ("endpoint",), absent_for=ROLES),
    Route(
        "endpoint", OWNER, ("endpoint",), "post", 302, {"step": "limits", "concurrency": 2}, absent_for=ROLES
    ),
    Route("new_webhook", OWNER, absent_for=ROLES),
    Route("webhook", OWNER, ("webhook",), absent_for=ROLES),
    Route("webhook", OWNER, ("webhook",), "post", 302, {"step": "remove"}, absent_for=ROLES),
    Route("forgotten_password", ANYONE),
    Route("single_sign_on", ANYONE, method="post", status=404),
    Route("openid_connect_callback", ANYONE, ("wrong_token",), status=404, is_page=False),
    Route("account", SIGNED_IN),
    Route("choose_language", ANYONE, (), "post", 302, {"language": "en"}),
    Route("confirm_address", SIGNED_IN, ("wrong_token",), status=404, is_page=False),
    Route("sign_in", ANYONE),
    Route("sign_out", SIGNED_IN, method="post", status=302),
    Route("first_account", ANYONE, ("wrong_token",), status=404),
    Route("choose_password", ANYONE, ("wrong_token", "wrong_token")),
    Route("accounts:voter", OWNER, ("slug", "voter"), "post", 302, lambda scene: {"person": scene.person}),
    Route("accounts:voter", OWNER, ("slug", "linked_voter"), "post", 302, {"undo": ""}),
]


def add_to_scene(scene):
    operator = scene.people["owner"].user
    operator.is_operator = True
    operator.save()
    scene.endpoint = save_connection(name="spare", provider="http", base_url="http://127.0.0.1:9/judge").pk
    scene.webhook = Webhook.objects.create(name="chat", format="slack", host="chat.invalid", is_off=True).pk
    scene.voter, linked = find_voter(scene.project, "a").pk, find_voter(scene.project, "b")
    link_voter(voter=linked, person=scene.people["viewer"], owner=None)
    scene.linked_voter = linked.pk
