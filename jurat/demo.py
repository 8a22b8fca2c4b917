"""The sample project, and signing in to it with one click."""

import json
from ipaddress import ip_address
from pathlib import Path

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from judging.imports import import_verdicts
from judging.versions import add_judge
from labeling.accounts import add_member
from labeling.files.text import TextFile
from labeling.imports.cases import CaseImporter
from labeling.imports.judgements import LabelImporter, VoteImporter
from labeling.models import Role, User
from labeling.projects import create_project, rubric_template

SLUG = "support"
PAIRS = 6
RELEASE_FILES = ("release.jsonl", "release-verdicts.csv")
JUDGES = ("brief", "careful", "checklist")
# Some cases have no vote yet, and it takes two experts to finish those.
ACCOUNTS = {role.value: role for role in Role} | {"expert-2": Role.EXPERT}


def load_sample() -> None:
    project = create_project(slug=SLUG, name="Support answers", rubric=_sample("rubric.yaml"))
    CaseImporter(project, _sample("cases.jsonl")).run()
    VoteImporter(project, _sample("votes.csv")).run()
    LabelImporter(project, _sample("labels.csv")).run()
    for judge in JUDGES:
        version, _created = add_judge(project=project, file=_sample(f"judge-{judge}.yaml"))
        import_verdicts(project=project, file=_sample(f"verdicts-{judge}.csv"), judge=version.name)

    pairs = create_project(slug="pairs", name="Support answers, in pairs", rubric=rubric_template("pairwise"))
    CaseImporter(pairs, _in_pairs(_sample("cases.jsonl"))).run()
    for name, role in ACCOUNTS.items():
        for each in (project, pairs):
            add_member(project=each, name=name, roles=[role])


def _sample(name: str) -> TextFile:
    return TextFile.read(Path(settings.ASSETS, "examples", "support", name))


def _in_pairs(cases: TextFile) -> TextFile:
    """The sample has two answers to each question."""
    pairs: dict[str, dict[str, object]] = {}
    for case in map(json.loads, cases.open()):
        source = {"id": case["group"], "input": case["input"], "context": case["context"]}
        pair = pairs.setdefault(case["group"], source)
        pair["candidate" if "baseline" in pair else "baseline"] = case["answer"]
    return TextFile("pairs.json", json.dumps(list(pairs.values())[:PAIRS]).encode())


@login_not_required
@require_POST
def sign_in_as(request: HttpRequest, name: str) -> HttpResponse:
    if not (settings.JURAT_DEMO and ip_address(request.META["REMOTE_ADDR"]).is_loopback):
        raise Http404
    login(request, get_object_or_404(User, username=name))
    return redirect("reports:overview", SLUG)


@require_safe
def sample_file(request: HttpRequest, name: str) -> HttpResponse:
    """What the demo's owner uploads as a release."""
    if not (settings.JURAT_DEMO and name in RELEASE_FILES):
        raise Http404
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    return HttpResponse(_sample(f"pairs/{name}").data, "text/plain; charset=utf-8", headers=headers)
