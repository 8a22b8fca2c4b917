"""Canaries through the real commands and the client, and those of a service."""

import json

import pytest
from jurat_client import Client

from accounts.users import create_api_token
from judging.connections import save_connection
from jurat.standalone.sources import Endpoint
from reports.canaries.exporting import export_canaries
from reports.canaries.file import read_canaries
from reports.manifests.freezing import freeze
from reports.manifests.frozen_judge import FrozenJudge
from tests.jurat.test_exam_commands import lock_a_project, rightly
from tests.releases.releasing import BUDGETS, gates
from tests.reports.canaries.keeping import examined_team, gate, pass_exam, refuse_the_key
from tests.support import build
from tests.support.fake_llm import Response, verdict
from tests.support.talks import data_address, picture


@pytest.mark.slow
def test_the_commands_that_froze_and_gated_before_now_catch_a_changed_model(install, fake_llm):
    lock_a_project(install, fake_llm)
    rows = "".join(f"d{n},Dev answer {n} is fail,dev\n" for n in range(6))
    install.run("import", "cases", "p", install.write("dev.csv", f"id,answer,split\n{rows}"))
    labels = "".join(f"d{n},fail\n" for n in range(6))
    install.run("import", "labels", "p", install.write("labels.csv", f"case,correct\n{labels}"))
    install.run("exam", "p", "judge")
    freezing = ("freeze", "p", "judge", "--output", "judge.json")
    answers = install.write("answers.csv", "id,answer\n1,This one is fail\n")
    gating = ("gate", "--manifest", "judge.json", "--cases", answers, "--base-url", fake_llm.url)

    fake_llm.respond = refuse_the_key
    assert "--no-canaries" in install.run(*freezing, status=3).stderr
    assert not (install.folder / "judge.json").exists()
    fake_llm.respond = rightly
    frozen = install.run(*freezing)
    assert "30 requests" in frozen.stderr
    assert frozen.stdout.strip() == json.loads((install.folder / "judge.json").read_text())["hash"]

    fake_llm.respond = lambda request: verdict(correct="pass")
    assert "Gates that fail: canaries." in install.run(*gating, status=1).stdout
    (install.folder / "judge.canaries.json").unlink()
    assert "their file is missing" in install.run(*gating, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("wanted", [True, False])
def test_the_client_waits_for_them_and_saves_both_files(
    committed_db, live_server, fake_llm, tmp_path, wanted
):
    team = examined_team(fake_llm)
    project = Client(live_server.url, create_api_token(team.olga.user)).project("support")

    project.freeze("judge", output=tmp_path / "judge.json", **({} if wanted else {"canaries": False}))

    manifest = FrozenJudge.read(build.file((tmp_path / "judge.json").read_bytes())).manifest
    assert project.get("manifests/")["results"][0]["canaries"] == 9 * wanted
    assert (tmp_path / "judge.canaries.json").exists() == wanted
    if wanted:
        assert len(read_canaries(build.file((tmp_path / "judge.canaries.json").read_bytes()), manifest)) == 9


def test_the_gate_sends_a_service_just_what_the_server_did_and_the_file_holds_no_more(db, fake_llm):
    def talk(number):
        shown = {"type": "image_url", "image_url": {"url": data_address(picture(size=(9 + number, 9)))}}
        asked = [{"type": "text", "text": f"  Что это?\r\n{number}"}, shown]
        return [{"role": "user", "content": asked}, {"role": "assistant", "content": f"=No idea {number} "}]

    project = build.make_project()
    rows = [
        {"id": f"00{n}", "conversation": talk(n), "reference": "Unsent", "team": "Unsent", "split": "dev"}
        for n in range(6)
    ]
    rows += [build.case_row(1, split="test", answer="No idea"), build.case_row(2, split="test")]
    build.add_cases(project, rows)
    build.add_labels(
        project, [{"case": row["id"], **(build.PASS if row["id"] == "c2" else build.FAIL)} for row in rows]
    )
    save_connection(name="ours", provider="http", base_url=fake_llm.url)
    keys = {
        "name": "ours",
        "connection": "ours",
        "fields": ["input", "answer"],
        "threshold": 0.5,
        "budgets": BUDGETS,
    }
    version = build.make_judge(project, json.dumps(keys))
    fake_llm.respond = lambda request: Response({"score": int("No idea" not in request.body["answer"])})
    pass_exam(version)
    fake_llm.requests.clear()
    manifest = freeze(version=version)
    by_the_server = {json.dumps(one.body, sort_keys=True) for one in fake_llm.requests}
    fake_llm.requests.clear()

    report = gate(manifest, fake_llm, ["Fine."], source=Endpoint(fake_llm.url))

    assert gates(report)["canaries"] == "pass"
    assert {json.dumps(one.body, sort_keys=True) for one in fake_llm.requests[:6]} == by_the_server
    assert "Unsent" not in export_canaries(manifest=manifest)
