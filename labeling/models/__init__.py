from labeling.models.cases import FRESH, TRAFFIC, Case, CaseSet, Import, InForce, Published, has_conversations
from labeling.models.chores import Chore
from labeling.models.derived import SearchPage, Tally
from labeling.models.history import Event, History, RubricVersion, Tombstone
from labeling.models.images import Image
from labeling.models.mends import Mend
from labeling.models.people import (
    Invitation,
    Participant,
    Project,
    Role,
    TokenName,
    User,
    VoterLink,
    cast_by,
    person_behind,
)
from labeling.models.rulings import BulkRule, Cause, Decision, DisputeVisit, Proposal, Ruling
from labeling.models.server import Attempt, Identity, SentForm, Worker
from labeling.models.splits import Lock, Split, SplitUndo
from labeling.models.votes import Assignment, Remark, Sighting, TagRename, Vote
from labeling.models.webhooks import Announcement, Delivery, Webhook

__all__ = [
    "FRESH",
    "TRAFFIC",
    "Announcement",
    "Assignment",
    "Attempt",
    "BulkRule",
    "Case",
    "CaseSet",
    "Cause",
    "Chore",
    "Decision",
    "Delivery",
    "DisputeVisit",
    "Event",
    "History",
    "Identity",
    "Image",
    "Import",
    "InForce",
    "Invitation",
    "Lock",
    "Mend",
    "Participant",
    "Project",
    "Proposal",
    "Published",
    "Remark",
    "Role",
    "RubricVersion",
    "Ruling",
    "SearchPage",
    "SentForm",
    "Sighting",
    "Split",
    "SplitUndo",
    "TagRename",
    "Tally",
    "TokenName",
    "Tombstone",
    "User",
    "Vote",
    "VoterLink",
    "Webhook",
    "Worker",
    "cast_by",
    "has_conversations",
    "person_behind",
]
