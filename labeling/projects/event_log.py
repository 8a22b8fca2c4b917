"""The log: who did what, in words that an owner can read."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.db.raw_writes import insert_row
from labeling.models import Event, Participant, Project


class Kind(TextChoices):
    """What the log can be filtered by."""

    PROJECT = "project", _("Project")
    RUBRIC = "rubric", _("Rubric")
    PEOPLE = "people", pgettext_lazy("a project's members", "People")
    IMPORTS = "imports", _("Imports")
    MENDS = "mends", _("Changes to cases")
    EXPORTS = "exports", _("Exports")
    PILOT = "pilot", _("Pilot")
    VOTES = "votes", _("Votes")
    SKIPS = "skips", _("Skips and flags")
    RULINGS = "rulings", _("Rulings")
    SPLITS = "splits", _("Splits")
    JUDGES = "judges", _("Judges")
    EXAMS = "exams", _("Exams")
    RELEASES = "releases", _("Releases")
    WATCHES = "watches", _("Watches")


# Each action's kind, and what its actor is said to have done.
ACTIONS = {
    "project.created": (Kind.PROJECT, _("made the project")),
    "settings.changed": (Kind.PROJECT, _("changed the settings: %(changes)s")),
    "rubric.revised": (Kind.RUBRIC, _("made version %(version)s of the rubric")),
    "rubric.restored": (
        Kind.RUBRIC,
        _("went back to version %(restores)s of the rubric, as version %(version)s"),
    ),
    "roles.changed": (Kind.PEOPLE, _("set the roles of %(participant)s: %(roles)s")),
    "invitation.made": (Kind.PEOPLE, _("made an invitation: %(roles)s")),
    "invitation.withdrawn": (Kind.PEOPLE, _("withdrew an invitation: %(roles)s")),
    "voter.linked": (Kind.PEOPLE, _("linked %(participant)s to the imported voter %(voter)s")),
    "voter.unlinked": (Kind.PEOPLE, _("undid the link of %(participant)s to the imported voter %(voter)s")),
    "cases.imported": (Kind.IMPORTS, _("imported cases: %(rows)s from %(file)s")),
    "votes.imported": (Kind.IMPORTS, _("imported votes: %(rows)s from %(file)s")),
    "labels.imported": (Kind.IMPORTS, _("imported labels: %(rows)s from %(file)s")),
    "verdicts.imported": (Kind.IMPORTS, _("imported verdicts: %(rows)s from %(file)s")),
    "import.undone": (Kind.IMPORTS, _("undid the import of %(file)s: %(reason)s")),
    "cases.corrected": (Kind.MENDS, _("corrected cases: %(cases)s")),
    "cases.withdrawn": (Kind.MENDS, _("withdrew cases: %(cases)s")),
    "cases.restored": (Kind.MENDS, _("restored cases: %(cases)s")),
    "cases.erased": (Kind.MENDS, _("erased the text of cases: %(cases)s")),
    "table.exported": (Kind.EXPORTS, _("exported the table “%(table)s” as %(format)s")),
    "project.exported": (Kind.EXPORTS, _("exported the whole project to an archive")),
    "project.imported": (Kind.IMPORTS, _("imported the project from an archive")),
    "person.anonymised": (Kind.PEOPLE, _("was anonymised by the operator")),
    "pilot.started": (Kind.PILOT, _("started a pilot round; its cases: %(cases)s")),
    "pilot.ended": (Kind.PILOT, _("ended the pilot round")),
    "vote.cast": (Kind.VOTES, _("voted")),
    "vote.amended": (Kind.VOTES, _("amended a vote")),
    "tag.renamed": (Kind.VOTES, _("renamed or merged a tag")),
    "case.skipped": (Kind.SKIPS, _("skipped a case")),
    "case.flagged": (Kind.SKIPS, _("flagged a case as broken")),
    "flag.dismissed": (Kind.SKIPS, _("dismissed a flag")),
    "comment.added": (Kind.RULINGS, _("commented on a dispute")),
    "ruling.proposed": (Kind.RULINGS, _("proposed a ruling")),
    "dispute.ruled": (Kind.RULINGS, _("ruled on a dispute")),
    "disputes.ruled_in_bulk": (Kind.RULINGS, _("ruled in bulk by the rule “%(rule)s”; disputes: %(cases)s")),
    "label.superseded": (Kind.RULINGS, _("superseded a label")),
    "label.doubted": (Kind.RULINGS, _("doubted a label")),
    "disputes.proposed_in_bulk": (Kind.RULINGS, _("proposed the rule “%(rule)s”; disputes: %(cases)s")),
    "case.excluded": (Kind.RULINGS, _("excluded a case")),
    "cases.split": (Kind.SPLITS, _("drew a split; cases placed: %(cases)s")),
    "split.undone": (Kind.SPLITS, _("undid a split; cases that have none again: %(cases)s")),
    "split.locked": (Kind.SPLITS, _("took lock %(lock)s of the test split")),
    "judge.added": (Kind.JUDGES, _("added the judge %(judge)s")),
    "judge.overridden": (Kind.JUDGES, _("overrode the checklist's review, and added %(judge)s")),
    "judge.improving": (Kind.JUDGES, _("had a model look for a better prompt for %(judge)s")),
    "checklist.consulted": (Kind.JUDGES, _("asked a model about the checklist of %(judge)s")),
    "run.started": (Kind.JUDGES, _("started a run; its cases: %(cases)s")),
    "run.resumed": (Kind.JUDGES, _("resumed a run")),
    "run.stopped": (Kind.JUDGES, _("stopped a run")),
    "exam.started": (Kind.EXAMS, _("began an exam of %(judge)s on lock %(lock)s")),
    "exam.closed": (Kind.EXAMS, _("closed the exam of %(judge)s, with its failed calls unscored")),
    "exam.scored": (Kind.EXAMS, _("finished exam %(exam)s, of %(judge)s")),
    "exam.opened": (Kind.EXAMS, _("opened the cases of exam %(exam)s, which spends them")),
    "exam.review_begun": (Kind.EXAMS, _("opened the false accepts of exam %(exam)s")),
    "false_accept.read": (Kind.EXAMS, _("read a false accept of exam %(exam)s")),
    "judge.frozen": (Kind.EXAMS, _("froze %(judge)s as %(digest)s")),
    "policy.changed": (Kind.RELEASES, _("changed the release policy")),
    "evaluation.started": (Kind.RELEASES, _("started evaluation %(evaluation)s; its cases: %(cases)s")),
    "evaluation.cancelled": (Kind.RELEASES, _("cancelled evaluation %(evaluation)s")),
    "answer.flagged": (Kind.RELEASES, _("flagged an answer of evaluation %(evaluation)s as bad")),
    "audit.ended": (Kind.RELEASES, _("called off the rest of the audit of evaluation %(evaluation)s")),
    "fail.reviewed": (Kind.RELEASES, _("reviewed a case of evaluation %(evaluation)s")),
    "check.waived": (Kind.RELEASES, _("waived a failed check in evaluation %(evaluation)s")),
    "mistake.copied": (Kind.RELEASES, _("copied a case of evaluation %(evaluation)s to dev")),
    "mistake.kept": (Kind.RELEASES, _("added a case of evaluation %(evaluation)s to the regression set")),
    "mistake.dropped": (Kind.RELEASES, _("took a case out of the regression set")),
    "release.decided": (Kind.RELEASES, _("decided on evaluation %(evaluation)s: %(choice)s")),
    "watch.added": (Kind.WATCHES, _("added the watch %(watch)s, with %(judge)s")),
    "watch.changed": (Kind.WATCHES, _("changed a watch: %(changes)s")),
    "watch.restarted": (Kind.WATCHES, _("restarted the watch %(watch)s, with %(judge)s")),
    "split.renewed": (Kind.SPLITS, _("renewed the test split; used cases moved to dev: %(cases)s")),
}
# Other words for an action, where its detail has this key.
WORDS_WITH = {
    "tag.renamed": ("reason", _("renamed or merged a tag: %(reason)s")),
    "fail.reviewed": ("watch", _("reviewed a case of the watch %(watch)s")),
    "mistake.copied": ("watch", _("copied a case of the watch %(watch)s to dev")),
    "mistake.kept": ("watch", _("added a case of the watch %(watch)s to the regression set")),
}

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
