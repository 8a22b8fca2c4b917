"""Every route, who may use it, and a project in which each has something to show."""

from dataclasses import dataclass, field
from types import SimpleNamespace

from django.urls import URLResolver, get_resolver, reverse

from judging.connections import save_connection
from judging.runs import start_run
from labeling.models import Role
from labeling.queue import next_assignment
from tests.support import build
from tests.support.build import FAIL, PASS, case_row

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
    data: dict = field(default_factory=dict)
    # The address names one person's own thing, which is simply not there for anyone else.
    personal: bool = False

    def request(self, client, scene):
        url = reverse(self.name, args=[getattr(scene, argument) for argument in self.arguments])
        as_json = {"content_type": "application/json"} if self.name.startswith("api:") else {}
        return getattr(client, self.method)(url, self.data, **as_json)


PROJECT = ("slug",)
VERSION = ("slug", "judge", "number")
RULING = {"answer-1": "pass", "reason": "It is right."}

ROUTES = [
    Route("health", ANYONE),
    Route("schema", ANYONE),
    Route("sign_in", ANYONE),
    Route("sign_out", SIGNED_IN, method="post", status=302),
    Route("first_account", ANYONE, ("wrong_token",), status=404),
    Route("choose_password", ANYONE, ("wrong_token", "wrong_token")),
    Route("demo_sign_in", ANYONE, ("owner_name",), "post", 404),
    Route("projects", SIGNED_IN),
    Route("reports:overview", ROLES, PROJECT),
    Route("labeling:rubric", ROLES, PROJECT),
    Route("labeling:label", {"expert"}, PROJECT),
    Route("labeling:vote", {"expert"}, ("slug", "assignment"), "post", 302, {"answer-1": "pass"}),
    Route("api:next", {"expert"}, PROJECT, "post"),
    Route("api:vote", {"expert"}, ("assignment",), "post", 201, {"answers": PASS}, personal=True),
    Route("labeling:disputes", {"adjudicator"}, PROJECT),
    Route("labeling:dispute", {"adjudicator"}, ("slug", "dispute")),
    Route("labeling:dispute", {"adjudicator"}, ("slug", "dispute"), "post", 302, RULING),
    Route("reports:split", {"owner"}, PROJECT),
    Route("reports:split", {"owner"}, PROJECT, "post", 302, {"test": 50, "reserve": 0, "seed": 1}),
    Route("reports:lock", {"owner"}, PROJECT, "post", 302),
    Route("judging:judges", READERS, PROJECT),
    Route("judging:start", {"owner"}, VERSION, "post", 302),
    Route("judging:run", {"owner"}, ("slug", "run")),
    Route("judging:stop", {"owner"}, ("slug", "run"), "post", 302),
    Route("reports:report", READERS, VERSION),
    Route("reports:download", READERS, (*VERSION, "json")),
    Route("reports:download", READERS, (*VERSION, "html")),
    *(
        Route("reports:cases", READERS, VERSION, data={"show": show})
        for show in ("fp", "fn", "tp", "tn", "unscored")
    ),
    Route("reports:case", READERS, VERSION, data={"id": "c1"}),
]


def route_names(resolver=None, prefix=""):
    for pattern in (resolver or get_resolver()).url_patterns:
        if isinstance(pattern, URLResolver):
            yield from route_names(pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield prefix + (pattern.name or str(pattern.pattern))


def make_scene(llm, slug="support"):
    """c1 and c4 are labelled, c2 is disputed, c3 and c5 need votes. c4 is in test; c5 has no split."""
    project = build.make_project(slug)
    splits = {1: "dev", 2: "dev", 3: "dev", 4: "test", 5: ""}
    build.add_cases(project, [case_row(n, split=split, model="secret-model") for n, split in splits.items()])
    build.add_labels(project, [{"case": "c1", **FAIL}, {"case": "c4", **FAIL}])
    build.add_votes(
        project, [{"case": "c2", "annotator": "a", **PASS}, {"case": "c2", "annotator": "b", **FAIL}]
    )
    save_connection(name="local", provider="openai", base_url=llm.url)
    version = build.make_judge(project, "{name: judge, connection: local, model: fake}")
    build.add_verdicts(project, [{"case": "c1", **PASS}])
    people = {role: build.member(project, f"{slug}-{role}", role) for role in Role.values}
    return SimpleNamespace(
        project=project,
        people=people,
        slug=slug,
        judge=version.name,
        number=version.number,
        assignment=next_assignment(people["expert"]).pk,
        dispute=project.cases.get(external_id="c2").pk,
        run=start_run(version=version).pk,
        owner_name=people["owner"].name,
        wrong_token="wrong",
        json="json",
        html="html",
    )
