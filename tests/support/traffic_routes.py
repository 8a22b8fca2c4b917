"""The ways in which traffic reaches a watch."""

from tests.support.route import OWNER, Route

WATCH = ("slug", "watch")
SENDERS = frozenset({"owner", "reviewer"})

ROUTES = [
    Route("releases:watch_send", OWNER, WATCH, "post", 302),
    Route("api:watch_cases", SENDERS, WATCH, "post", 201, [{"id": "sent", "answer": "Sent."}]),
    Route("api:watch_traces", SENDERS, WATCH, "post", 200, {"resourceSpans": []}),
]
