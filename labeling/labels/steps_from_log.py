"""Steps for history that release 0.1.0 stored without them, in a database or an archive.

They come from the order of the log, which is right even where the clock was not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, repeat
from typing import Any, NamedTuple

# Given a table's name in an archive and some columns: its rows, oldest first, each with its `id`.
Read = Callable[..., Iterable[dict[str, Any]]]
# By table and id, the values of the new columns. A row that is not here keeps their defaults.
Steps = dict[str, dict[int, dict[str, int]]]

_COLUMNS = {
    "votes": ("imported", "created_at"),
    "remarks": ("kind",),
    "proposals": ("bulk_rule",),
    "rulings": ("imported", "bulk_rule"),
}
_ONE_ROW = {
    **dict.fromkeys(["vote.cast", "vote.amended"], "votes"),
    **dict.fromkeys(["case.skipped", "case.flagged", "flag.dismissed"], "remarks"),
    **dict.fromkeys(["comment.added", "label.doubted"], "remarks"),
    **dict.fromkeys(["dispute.ruled", "label.superseded", "case.excluded"], "rulings"),
    "ruling.proposed": "proposals",
}
_IN_BULK = {"disputes.proposed_in_bulk": "proposals", "disputes.ruled_in_bulk": "rulings"}


class _Said(NamedTuple):
    place: int
    table: str
    row: dict[str, Any]


class _Log:
    """A table's rows and their events were written in the same order, so they pair off."""

    def __init__(self, events: Iterable[dict[str, Any]]) -> None:
        self.end = 0
        self.imports: dict[int, int] = {}
        self.locks: list[tuple[int, int]] = []
        self.unpaired: dict[tuple[str, int], list[int]] = defaultdict(list)
        bulk: dict[str, list[Iterator[int]]] = {table: [] for table in _IN_BULK.values()}
        for place, event in enumerate(events):
            action, detail = event["action"], event["detail"]
            if action in _ONE_ROW:
                self.unpaired[_ONE_ROW[action], detail["case"]].append(place)
            elif action in _IN_BULK:
                bulk[_IN_BULK[action]].append(repeat(place, detail["cases"]))
            elif action == "split.locked":
                self.locks.append((place, int(detail["lock"])))
            elif "file" in detail:
                self.imports[detail["file"]] = place
            self.end = place + 1
        self.bulk = {table: chain(*places) for table, places in bulk.items()}

    def place_of(self, table: str, row: dict[str, Any]) -> int:
        """Ask once for each row, oldest first."""
        if row.get("imported"):
            return self.imports.get(row["imported"], self.end)
        if row.get("bulk_rule"):
            return next(self.bulk[table], self.end)
        places = self.unpaired[table, row["case"]]
        return places.pop(0) if places else self.end

    def last_lock_before(self, place: int) -> int:
        return max((number for taken, number in self.locks if taken < place), default=0)


def steps_from_log(read: Read) -> Steps:
    """Of one project."""
    log = _Log(read("events", "action", "detail"))
    opened = {case["id"]: case["opened_at"] for case in read("cases", "opened_at") if case["opened_at"]}
    histories: dict[int, list[_Said]] = {case: [] for case in opened}
    # Votes are read last: a case that has nothing else is still in its first step.
    for table in reversed(_COLUMNS):
        for row in read(table, "case", *_COLUMNS[table]):
            if table != "votes" or row["case"] in histories:
                histories.setdefault(row["case"], []).append(_Said(log.place_of(table, row), table, row))

    steps: Steps = defaultdict(dict)
    for case_id, history in histories.items():
        history.sort(key=lambda said: (said.place, said.table != "votes"))
        case = steps["cases"][case_id] = {"step": 0}
        for said in _with_opening(history, opened.get(case_id)):
            if said is None:
                case["step"] = case["opened_step"] = case["step"] + 1
                continue
            steps[said.table][said.row["id"]] = {"step": case["step"]}
            if said.table == "proposals":
                steps[said.table][said.row["id"]]["last_lock"] = log.last_lock_before(said.place)
            if said.table != "votes":
                case["step"] += 1
            if said.row.get("kind") == "doubt":
                case["doubted_step"] = case["step"]
    return steps


def _with_opening(history: list[_Said], opened_at: datetime | None) -> Sequence[_Said | None]:
    """None stands for the last opening. That was not logged, so among votes only the clock can place it."""
    if opened_at is None:
        return history
    before = 0
    for count, said in enumerate(history, start=1):
        if said.table == "votes":
            was_there = said.row["created_at"] <= opened_at
        else:
            was_there = said.table != "remarks" and not said.row.get("imported")
        if was_there:
            before = count
    return [*history[:before], None, *history[before:]]
