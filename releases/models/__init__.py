from releases.models.evaluations import (
    AuditCase,
    Cancellation,
    Conclusion,
    Evaluation,
    PolicyVersion,
    ReleaseDecision,
    StoredComparison,
)
from releases.models.reviews import Action, PastCase, Review, ReviewTask, Source, source_of
from releases.models.traffic import Inbox, ReceivedSpan, ReceivedTrace
from releases.models.watches import Alarm, Arrival, Round, Watch, WatchAudit, WatchedCase, WatchStart

__all__ = [
    "Action",
    "Alarm",
    "Arrival",
    "AuditCase",
    "Cancellation",
    "Conclusion",
    "Evaluation",
    "Inbox",
    "PastCase",
    "PolicyVersion",
    "ReceivedSpan",
    "ReceivedTrace",
    "ReleaseDecision",
    "Review",
    "ReviewTask",
    "Round",
    "Source",
    "StoredComparison",
    "Watch",
    "WatchAudit",
    "WatchStart",
    "WatchedCase",
    "source_of",
]
