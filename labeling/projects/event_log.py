"""The log: who did what, in words that an owner can read."""

from collections.abc import Mapping

from django.utils.translation import gettext_lazy as _

from common.db.raw_writes import insert_row
from common.text import listed
from labeling.models import Event, Participant, Project

# Each action's name in the filter, and what its actor is said to have done.
ACTIONS = {
    "project.created": (_("Project"), _("made the project")),
    "settings.changed": (_("Project"), _("changed the settings: %(changes)s")),
    "rubric.revised": (_("Rubric"), _("made version %(version)s of the rubric")),
    "rubric.restored": (
        _("Rubric"),
        _("went back to version %(restores)s of the rubric, as version %(version)s"),
    ),
    "roles.changed": (_("People"), _("set the roles of %(participant)s: %(roles)s")),
    "invitation.made": (_("People"), _("made an invitation: %(roles)s")),
    "invitation.withdrawn": (_("People"), _("withdrew an invitation: %(roles)s")),
    "voter.linked": (_("People"), _("linked %(participant)s to the imported voter %(voter)s")),
    "voter.unlinked": (_("People"), _("undid the link of %(participant)s to the imported voter %(voter)s")),
    "cases.imported": (_("Imports"), _("imported cases: %(rows)s from %(file)s")),
    "votes.imported": (_("Imports"), _("imported votes: %(rows)s from %(file)s")),
    "labels.imported": (_("Imports"), _("imported labels: %(rows)s from %(file)s")),
    "verdicts.imported": (_("Imports"), _("imported verdicts: %(rows)s from %(file)s")),
    "import.undone": (_("Imports"), _("undid the import of %(file)s: %(reason)s")),
    "cases.corrected": (_("Changes to cases"), _("corrected cases: %(cases)s")),
    "cases.withdrawn": (_("Changes to cases"), _("withdrew cases: %(cases)s")),
    "cases.restored": (_("Changes to cases"), _("restored cases: %(cases)s")),
    "cases.erased": (_("Changes to cases"), _("erased the text of cases: %(cases)s")),
    "table.exported": (_("Exports"), _("exported %(table)s as %(format)s")),
    "project.exported": (_("Exports"), _("exported the whole project to an archive")),
    "project.imported": (_("Imports"), _("imported the project from an archive")),
    "person.anonymised": (_("People"), _("was anonymised by the operator")),
    "pilot.started": (_("Pilot"), _("started a pilot round; its cases: %(cases)s")),
    "pilot.ended": (_("Pilot"), _("ended the pilot round")),
    "vote.cast": (_("Votes"), _("voted")),
    "vote.amended": (_("Votes"), _("amended a vote")),
    "tag.renamed": (_("Votes"), _("renamed or merged a tag")),
    "case.skipped": (_("Skips and flags"), _("skipped a case")),
    "case.flagged": (_("Skips and flags"), _("flagged a case as broken")),
    "flag.dismissed": (_("Skips and flags"), _("dismissed a flag")),
    "comment.added": (_("Rulings"), _("commented on a dispute")),
    "ruling.proposed": (_("Rulings"), _("proposed a ruling")),
    "dispute.ruled": (_("Rulings"), _("ruled on a dispute")),
    "disputes.ruled_in_bulk": (_("Rulings"), _("ruled in bulk by the rule “%(rule)s”; disputes: %(cases)s")),
    "label.superseded": (_("Rulings"), _("superseded a label")),
    "label.doubted": (_("Rulings"), _("doubted a label")),
    "disputes.proposed_in_bulk": (_("Rulings"), _("proposed the rule “%(rule)s”; disputes: %(cases)s")),
    "case.excluded": (_("Rulings"), _("excluded a case")),
    "cases.split": (_("Splits"), _("drew a split; cases placed: %(cases)s")),
    "split.undone": (_("Splits"), _("undid a split; cases that have none again: %(cases)s")),
    "split.locked": (_("Splits"), _("took lock %(lock)s of the test split")),
    "judge.added": (_("Judges"), _("added the judge %(judge)s")),
    "judge.overridden": (_("Judges"), _("overrode the checklist's review, and added %(judge)s")),
    "judge.improving": (_("Judges"), _("had a model look for a better prompt for %(judge)s")),
    "checklist.consulted": (_("Judges"), _("asked a model about the checklist of %(judge)s")),
    "run.started": (_("Judges"), _("started a run; its cases: %(cases)s")),
    "run.resumed": (_("Judges"), _("resumed a run")),
    "run.stopped": (_("Judges"), _("stopped a run")),
    "exam.started": (_("Exams"), _("began an exam of %(judge)s on lock %(lock)s")),
    "exam.closed": (_("Exams"), _("closed the exam of %(judge)s, with its failed calls unscored")),
    "exam.scored": (_("Exams"), _("finished exam %(exam)s, of %(judge)s")),
    "exam.opened": (_("Exams"), _("opened the cases of exam %(exam)s, which spends them")),
    "exam.review_begun": (_("Exams"), _("opened the false accepts of exam %(exam)s")),
    "false_accept.read": (_("Exams"), _("read a false accept of exam %(exam)s")),
    "judge.frozen": (_("Exams"), _("froze %(judge)s as %(digest)s")),
    "policy.changed": (_("Releases"), _("changed the release policy")),
    "evaluation.started": (_("Releases"), _("started evaluation %(evaluation)s; its cases: %(cases)s")),
    "evaluation.cancelled": (_("Releases"), _("cancelled evaluation %(evaluation)s")),
    "answer.flagged": (_("Releases"), _("flagged an answer of evaluation %(evaluation)s as bad")),
    "audit.ended": (_("Releases"), _("called off the rest of the audit of evaluation %(evaluation)s")),
    "fail.reviewed": (_("Releases"), _("reviewed a case of %(source)s")),
    "check.waived": (_("Releases"), _("waived a failed check in evaluation %(evaluation)s")),
    "mistake.copied": (_("Releases"), _("copied a case of %(source)s to dev")),
    "mistake.kept": (_("Releases"), _("added a case of %(source)s to the regression set")),
    "mistake.dropped": (_("Releases"), _("took a case out of the regression set")),
    "release.decided": (_("Releases"), _("decided on evaluation %(evaluation)s: %(choice)s")),
    "watch.added": (_("Watches"), _("added the watch %(watch)s, with %(judge)s")),
    "watch.changed": (_("Watches"), _("changed a watch: %(changes)s")),
    "watch.restarted": (_("Watches"), _("restarted the watch %(watch)s, with %(judge)s")),
    "split.renewed": (_("Splits"), _("renewed the test split; used cases moved to dev: %(cases)s")),
}
# For the actions that need no reason, when one was given.
_WITH_REASON = {"tag.renamed": _("renamed or merged a tag: %(reason)s")}
# The keys of an event's detail that hold a primary key, which an archive must renumber.
ROWS_IN_DETAIL = {
    "case": "labeling.Case",
    "file": "labeling.Import",
    "participant": "labeling.Participant",
    "run": "judging.Run",
    "split": "labeling.Split",
    "voter": "labeling.Participant",
}


def record_event(
    project: Project, action: str, *, actor: Participant | None = None, **detail: object
) -> None:
    """`detail` holds no person's name, which must stay erasable, and nothing of what a vote said."""
    if action not in ACTIONS:
        raise ValueError(f"the log has no words for {action}")
    insert_row(Event(project=project, actor=actor, action=action, detail=detail))


def describe(event: Event, *, people: Mapping[int, str], files: Mapping[int, str]) -> str:
    detail = {name: _in_words(value) for name, value in event.detail.items()}
    changes = "; ".join(f"{name.replace('_', ' ')} = {value}" for name, value in sorted(detail.items()))
    names = {
        "participant": people.get(event.detail.get("participant")),
        "voter": people.get(event.detail.get("voter")),
        "file": files.get(event.detail.get("file")),
    }
    if "watch" in detail:
        names["source"] = _("the watch %(watch)s") % detail
    elif "evaluation" in detail:
        names["source"] = _("evaluation %(evaluation)s") % detail
    words = ACTIONS[event.action][1]
    if "reason" in detail:
        words = _WITH_REASON.get(event.action, words)
    return str(words) % (detail | names | {"changes": changes})


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return str(_("yes") if value else _("no"))
    return listed(value) or str(_("none")) if isinstance(value, list) else str(value)
