"""A watch's pages and operations. The scene's judge is imported, so its one case is put there by hand."""

from releases.models import ReviewTask
from releases.watches.sampling import Sample, store_sample
from tests.releases.watching import send, watch_for
from tests.support.route import OWNER, PROJECT, READERS, Route

TRIAGERS = frozenset({"reviewer", "adjudicator"})
WATCH = ("slug", "watch")
WATCHED = (*WATCH, "watched")
SETTINGS = {"name": "other", "sample": 0, "daily_cap": 10, "audit": 0, "reviews": 5}
NEW = {"name": "other", "judge": "judge", "escape_rate": 0.05, "sample": 0}


def start_form(scene):
    return {"judge": scene.project.manifests.earliest("pk").exam.version_id, "limit": 5}


ROUTES = [
    Route("releases:watches", READERS, PROJECT),
    Route("releases:new_watch", OWNER, PROJECT),
    Route("releases:new_watch", OWNER, PROJECT, "post", 302, lambda scene: start_form(scene) | SETTINGS),
    Route("releases:watch", READERS, WATCH),
    Route("releases:watch_settings", OWNER, WATCH),
    Route("releases:watch_settings", OWNER, WATCH, "post", 302, SETTINGS),
    Route(
        "releases:watch_settings",
        OWNER,
        WATCH,
        "post",
        302,
        lambda scene: start_form(scene) | {"restart": "", "reason": "Rolled back."},
    ),
    Route("releases:watch_cases", READERS, WATCH),
    Route("releases:watch_case", READERS, WATCH, data={"id": "t1"}),
    Route("releases:watch_act", {"owner", "reviewer"}, WATCHED, "post", 302, {"do": "keep"}),
    Route("releases:watch_review", TRIAGERS, WATCH),
    Route("releases:watch_bench", TRIAGERS, WATCHED),
    Route("releases:watch_bench", TRIAGERS, WATCHED, "post", 302, {"action": "reject"}),
    Route("api:watches", READERS, PROJECT),
    Route("api:watches", OWNER, PROJECT, "post", 201, NEW),
    Route("api:watch", READERS, WATCH),
    Route("api:watch", OWNER, WATCH, "patch", 200, {"reviews": 5}),
    Route("api:restart_watch", OWNER, WATCH, "post", 200, {"reason": "Rolled back."}),
]


def add_to_scene(scene):
    watch = watch_for(scene.project.manifests.get().exam.version, name="traffic", sample=0)
    scene.watch, scene.watched = watch.name, add_deferred_case(watch).pk


def add_deferred_case(watch):
    send(watch, ["Watched."], metadata={"topic": "refunds"})
    arrival = watch.arrivals.latest("pk")
    store_sample(watch.start, Sample([arrival], weight=1, after=0, up_to=arrival.pk))
    watch.watched.filter(stage="").update(stage="deferred")
    case = watch.cases.latest("pk")
    ReviewTask.objects.create(case=case, is_unscored=True, severity=0)
    return case
