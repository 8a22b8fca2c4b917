"""People and judges at work on a real server, who keep what it acknowledged."""

import json
import re
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from urllib.error import HTTPError

from tests.jurat.visitor import PASSWORD
from tests.support.install import PATIENCE_SECONDS, opener, wait_for
from tests.support.needs import ROOT

# Every case's text holds it, and no log may.
PRIVATE = "private-wording"
EXPERTS = ("ann", "bob", "cy")
JUDGE = "{name: judge, connection: local, model: some-model}"

# One process in place of dozens of commands.
SET_UP = f"""
import json, sys
from jurat.server.boot import boot
boot()
from judging.connections import save_connection
from accounts.users import create_api_token
from tests.support import build
save_connection(name="local", provider="openai", key_env="JUDGE_KEY", base_url=sys.argv[1])
for slug, cases in json.loads(sys.argv[2]).items():
    project = build.make_project(slug)
    build.add_cases(project, [build.case_row(n, input=f"{PRIVATE} {{n}}") for n in range(1, cases + 1)])
    build.make_judge(project, {JUDGE!r})
    people = [build.member(project, name, "expert") for name in {EXPERTS}] + [build.member(project, "owner")]
owner = people[-1].user
owner.set_password({PASSWORD!r})
owner.is_operator = True
owner.save()
print(json.dumps({{person.name: create_api_token(person.user) for person in people}}))
"""


def set_up(env, endpoint, projects):
    """`projects` gives each one's number of cases. Returns each person's token."""
    command = [sys.executable, "-c", SET_UP, endpoint.url, json.dumps(projects)]
    return json.loads(subprocess.run(command, env=env, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def call(url, token=None, body=None):
    """The status and JSON of a GET, or of a POST if there is a body. The status is None for no reply."""
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Token {token}"} if token else {})
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    try:
        with opener.open(request, timeout=PATIENCE_SECONDS) as reply:
            return reply.status, json.load(reply)
    except HTTPError as error:
        with error:
            return error.code, None
    except (OSError, HTTPException):
        return None, None


class Experts:
    """Each votes on case after case, and sends again whatever got no answer, as a person would."""

    def __init__(self, url, tokens, slug, sql):
        self.url, self.tokens, self.slug, self.sql = url, tokens, slug, sql
        self.acknowledged, self.failures = [], Counter()
        self._enough = threading.Event()

    @contextmanager
    def voting(self):
        with ThreadPoolExecutor(len(EXPERTS)) as pool:
            threads = [pool.submit(self._vote, name) for name in EXPERTS]
            try:
                self.wait_for_more()
                yield self
            finally:
                self._enough.set()
            for thread in threads:
                thread.result()
        self._check_stored()

    def wait_for_more(self, votes=6):
        goal = len(self.acknowledged) + votes
        wait_for(lambda: len(self.acknowledged) >= goal, "more votes")

    def _vote(self, name):
        while not self._enough.wait(0.25):
            assignment = self._insist(name, f"projects/{self.slug}/next/", {})["assignment"]
            assert assignment, "the test has too few cases"
            note = f"{PRIVATE} {assignment}"
            self._insist(
                name, f"assignments/{assignment}/vote/", {"answers": {"correct": "pass"}, "note": note}
            )
            self.acknowledged.append((assignment, note))

    def _insist(self, name, path, body):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            status, reply = call(f"{self.url}/api/v1/{path}", self.tokens[name], body)
            if status in (200, 201):
                return reply
            assert status in (None, 500, 503), (status, path)
            self.failures[status] += 1
            time.sleep(0.2)
        raise AssertionError(f"no answer to {path}")

    def _check_stored(self):
        votes = self.sql(
            "SELECT assignment_id, note, case_id FROM labeling_vote "
            f"WHERE project_id = (SELECT id FROM labeling_project WHERE slug = '{self.slug}')"
        )
        assert sorted(vote[:2] for vote in votes) == sorted(set(self.acknowledged))
        assert len(votes) == len(self.acknowledged)
        assert max(Counter(vote[2] for vote in votes).values()) == 2


def start_upload(owner, slug, cases):
    """Through the pages, with the columns that the preview has guessed."""
    rows = "".join(f"u{number},{PRIVATE} {number},Answer {number}.\n" for number in range(cases))
    preview = owner.upload(
        f"/projects/{slug}/import/", "a.csv", f"id,input,answer\n{rows}".encode(), kind="cases"
    )
    guessed = re.findall(r'name="(use-\d+)".*?value="([^"]*)" selected', preview.text, re.DOTALL)
    assert owner.submit(preview.path, step="import", **dict(guessed)).status == 200


def stored_per_case(sql, slug, table):
    """For each case of the project, its number of verdicts, or of exchanges."""
    rows = "judging_call c JOIN judging_exchange x ON x.call_id = c.id" if table == "exchanges" else None
    counted = sql(
        f"SELECT (SELECT count(*) FROM {rows or 'judging_verdict c'} WHERE c.case_id = k.id) "
        "FROM labeling_case k JOIN labeling_caseset s ON s.id = k.case_set_id "
        f"JOIN labeling_project p ON p.id = s.project_id WHERE p.slug = '{slug}'"
    )
    return Counter(count for (count,) in counted)
