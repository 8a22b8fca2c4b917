"""What release 0.1.0 stored while its clock was wrong comes right on upgrade."""

import sqlite3
from contextlib import closing

from tests.jurat.test_backups import on_sqlite, stored_database
from tests.transfer.archiving import STORED

# A doubt by a clock that was ahead, and then two votes that did not count.
STUCK = """
INSERT INTO labeling_remark (project_id, created_at, case_id, author_id, kind, text)
    SELECT project_id, '2099-01-01 00:00:00', case_id, voter_id, 'doubt', 'Hm.' FROM first;
INSERT INTO labeling_event (project_id, created_at, action, detail)
    SELECT project_id, '2099-01-01 00:00:00', 'label.doubted', json_object('case', case_id) FROM first;
UPDATE labeling_case SET doubted_at = '2099-01-01 00:00:00', status = 'open', label = NULL, vote_count = 0
    WHERE id IN (SELECT case_id FROM first);
INSERT INTO labeling_vote
    (project_id, created_at, case_id, voter_id, rubric_version_id, assignment_id, revision, blind, answers,
     evidence, note)
    SELECT project_id, '2000-01-01 00:00:00', case_id, voter_id, rubric_version_id, assignment_id, 9, 1,
        '{"correct": "fail"}', '[]', '' FROM cast_on_c7;
INSERT INTO labeling_event (project_id, created_at, action, detail)
    SELECT project_id, '2000-01-01 00:00:00', 'vote.cast', json_object('case', case_id) FROM cast_on_c7;
"""
ROWS = """
CREATE TEMP TABLE cast_on_c7 AS SELECT * FROM labeling_vote
    WHERE revision = 1 AND case_id IN (SELECT id FROM labeling_case WHERE external_id = 'c7');
CREATE TEMP TABLE first AS SELECT * FROM cast_on_c7 LIMIT 1;
"""


@on_sqlite
def test_votes_that_a_wrong_clock_had_voided_count(install):
    path = stored_database(STORED[0], install.folder / "old.sqlite3")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(ROWS + STUCK)

    install.run("restore", path)
    install.run("export", "labels", "support", "--output", "labels.csv")

    assert "\nc7,fail,,,reject,unanimous,2" in (install.folder / "labels.csv").read_text()
