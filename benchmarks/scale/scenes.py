"""The data, which goes in through the release's API, or in SQL on its schema."""

import csv
import io
import itertools
import json
import random
import sqlite3
import string
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from benchmarks.scene import RUBRIC
from benchmarks.site import API, SEED, Site, json_lines
from tests.support.install import wait_for

OTHER_PROJECT = "other"
SEARCHED = {"English": "zeppelin", "Chinese": "退款政策"}
SLICES = {"language": 5, "tenant": 12, "channel": 3}
BUDGETS = {"false_accept": 1, "false_reject": 1, "unscored": 1}
VERSIONS, ITEMS, VOTERS = 20, 8, 30

_draw = random.Random(SEED)
_ENGLISH = ["".join(_draw.choices(string.ascii_lowercase, k=_draw.randint(2, 9))) for _word in range(5000)]
_CHINESE = [chr(0x4E00 + number) for number in range(5000)]
# As in real text, the nth commonest word is n times rarer than the commonest.
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, 5001)))


def cases(count: int, size: int = 300, prefix: str = "c") -> Iterator[dict[str, str]]:
    """Answers of `size` bytes, one in ten in Chinese. One case in a thousand has each searched word."""
    draw = random.Random(SEED)
    for number in range(count):
        if number % 10 == 1:
            text = "".join(draw.choices(_CHINESE, cum_weights=_WEIGHTS, k=size // 3))
        else:
            text = " ".join(draw.choices(_ENGLISH, cum_weights=_WEIGHTS, k=size // 5))[:size]
        text += {0: f" {SEARCHED['English']}", 1: SEARCHED["Chinese"]}.get(number % 1000, "")
        slices = {name: f"{name}-{draw.randrange(values)}" for name, values in SLICES.items()}
        yield {
            "id": f"{prefix}{number}",
            "input": f"Question {prefix}{number // 4}?",
            "answer": text,
        } | slices


def truth(number: int) -> str:
    return "fail" if number % 4 == 3 else "pass"


def opinion(number: int, draw: random.Random) -> str:
    """Right nine times in ten."""
    return truth(number) if draw.random() < 0.9 else {"pass": "fail", "fail": "pass"}[truth(number)]


def sheet(count: int) -> bytes:
    """Two people's votes, a final label where they differ, and a judge's verdict and score."""
    draw, file = random.Random(SEED), io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["id", "input", "answer", *SLICES, "first", "second", "final", "said", "points"])
    for number, case in enumerate(cases(count)):
        first, second, said = (opinion(number, draw) for _one in range(3))
        score = draw.random() / 2 + (0.5 if said == "pass" else 0)
        writer.writerow(
            [*case.values(), first, second, "" if first == second else truth(number), said, f"{score:.6f}"]
        )
    return file.getvalue().encode()


def import_sheet(site: Site, content: bytes) -> None:
    columns = ["vote=first", "vote=second", "label=final", "verdict=said", "score=points"]
    site.post(
        "cases/",
        content=content,
        params={"map": columns, "judge": "judge"},
        headers={"Content-Type": "text/csv"},
    )


def other_project(site: Site) -> None:
    """With enough cases for an expert who votes ten times a second all through a part."""
    site.post("/api/v1/projects/", {"slug": OTHER_PROJECT, "rubric": RUBRIC.decode()})
    api = f"/api/v1/projects/{OTHER_PROJECT}"
    site.send_table(f"{api}/cases/", cases(4000, size=30))
    secret = site.post(f"{api}/invitations/", {"roles": ["expert"]})["secret"]
    with site.script("expert0") as expert:
        expert.post("/api/v1/join/", json={"secret": secret}).raise_for_status()


def labelled(site: Site, count: int, split: str) -> None:
    site.send_table("cases/", (case | {"split": split} for case in cases(count)))
    site.send_table("labels/", ({"case": f"c{n}", "verdict": truth(n)} for n in range(count)))


def add_judge(site: Site, **definition: Any) -> None:
    site.post("judges/", {"file": json.dumps({"name": "judge", "budgets": BUDGETS} | definition)})


def verdicts(count: int, prefix: str = "c", seed: int = SEED) -> Iterator[dict[str, str]]:
    draw = random.Random(seed)
    for number in range(count):
        yield {"case": f"{prefix}{number}", "verdict": opinion(number, draw), "explanation": "It reads so."}


def read(site: Site, path: str) -> Any:
    with site.script("owner") as client:
        return client.get(f"{API}/{path}").raise_for_status().json()


def pass_exam(site: Site) -> None:
    site.post("locks/")
    site.post("exams/", {"judge": "judge"})
    wait_for(lambda: read(site, "exams/")["count"], "the exam")


def evaluation(site: Site, count: int) -> None:
    labelled(site, 4, "test")
    add_judge(site)
    site.send_table("verdicts/?judge=judge", ({"case": f"c{n}", "verdict": truth(n)} for n in range(4)))
    pass_exam(site)
    site.post("manifests/", {"judge": "judge"})
    tables = {"cases": cases(count, prefix="e"), "verdicts": verdicts(count, prefix="e")}
    files = {name: (f"{name}.jsonl", json_lines(rows)) for name, rows in tables.items()}
    site.post("evaluations/", data={"judge": "judge", "seed": 1}, files=files)
    wait_for(lambda: read(site, "evaluations/")["results"][0]["pass_rate"], "the evaluation")


def versions(site: Site, count: int) -> None:
    """The last version's verdicts are imported. The others get them in SQL, a tenth from the next case."""
    labelled(site, count, "dev")
    checklist = {f"item{n}": {"question": f"Is point {n} met?"} for n in range(ITEMS)}
    for number in range(VERSIONS):
        add_judge(site, checklist=checklist, instructions=f"Read it {number + 1} times.")
    draw, fails = random.Random(SEED), {"pass": 0.02, "fail": 0.3}
    rows = (
        {"case": f"c{n}"} | {item: "no" if draw.random() < fails[truth(n)] else "yes" for item in checklist}
        for n in range(count)
    )
    site.send_table("verdicts/?judge=judge", rows)
    [path] = site.install.home.glob("*.sqlite3")
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        columns = [one[1] for one in database.execute("PRAGMA table_info(judging_verdict)") if one[1] != "id"]
        own = {"version_id": "version.id", "answers": "coalesce(next.answers, verdict.answers)"}
        names = ", ".join(f'"{one}"' for one in columns)
        values = ", ".join(own.get(one, f'verdict."{one}"') for one in columns)
        database.execute(
            f"INSERT INTO judging_verdict ({names}) SELECT {values} "
            "FROM judging_judgeversion version CROSS JOIN judging_verdict verdict "
            "LEFT JOIN judging_verdict next ON next.id = verdict.id + 1 "
            "AND (verdict.id + version.id) % 10 = 0 "
            "WHERE version.id <> verdict.version_id"
        )


def many_voters(site: Site, count: int) -> None:
    draw = random.Random(SEED)
    site.send_table("cases/", cases(count))
    votes = (
        {"case": f"c{n}", "annotator": f"Voter {voter}", "verdict": opinion(n, draw)}
        for n in range(count)
        for voter in range(VOTERS)
    )
    site.send_table("votes/", votes)
    # The votes on a dispute would be withheld.
    site.send_table("labels/", ({"case": f"c{n}", "verdict": truth(n)} for n in range(count)))
