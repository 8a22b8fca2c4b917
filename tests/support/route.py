"""A row of the table of routes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.urls import reverse

from labeling.models import Role

ROLES = frozenset(Role.values)
READERS = frozenset({"owner", "reviewer", "viewer"})
SIGNED_IN = ROLES | {"outsider"}
ANYONE = SIGNED_IN | {"anonymous"}


@dataclass(frozen=True)
class Route:
    """`arguments` name attributes of the scene. `status` is what those allowed get."""

    name: str
    allowed: frozenset | set
    arguments: tuple = ()
    method: str = "get"
    status: int = 200
    # Or a function that makes it from the scene.
    data: dict | list | Callable = field(default_factory=dict)
    # Roles for which the address is not forbidden but simply not there: it names someone else's thing.
    absent_for: frozenset | set = frozenset()
    # Otherwise it gives a file or data, which a browser does not show.
    is_page: bool = True
    # For a request that also has a body.
    query: dict | None = None
    # Roles that may use it, but not on the thing that the scene names.
    conflict_for: frozenset | set = frozenset()

    def url(self, scene):
        return reverse(self.name, args=[getattr(scene, argument) for argument in self.arguments])

    def sent(self, scene):
        return self.data(scene) if callable(self.data) else self.data

    def request(self, client, scene):
        if self.method == "get":
            return client.get(self.url(scene), self.sent(scene))
        as_json = {"content_type": "application/json"} if self.name.startswith("api:") else {}
        send = getattr(client, self.method)
        return send(self.url(scene), self.sent(scene), query_params=self.query, **as_json)


PROJECT = ("slug",)
OWNER = frozenset({"owner"})
