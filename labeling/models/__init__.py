from labeling.models.cases import Case, CaseSet, Import, Published
from labeling.models.history import Event, History, RubricVersion, Tombstone
from labeling.models.people import Participant, Project, Role, User
from labeling.models.splits import Lock, Split
from labeling.models.votes import Assignment, Ruling, Vote

__all__ = [
    "Assignment",
    "Case",
    "CaseSet",
    "Event",
    "History",
    "Import",
    "Lock",
    "Participant",
    "Project",
    "Published",
    "Role",
    "RubricVersion",
    "Ruling",
    "Split",
    "Tombstone",
    "User",
    "Vote",
]
