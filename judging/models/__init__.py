from judging.models.connections import Connection
from judging.models.consultations import Consultation
from judging.models.runs import Call, Run
from judging.models.uploads import Upload
from judging.models.verdicts import Exchange, Fault, Order, Showing, Verdict, WatchModel
from judging.models.versions import JudgeVersion

__all__ = [
    "Call",
    "Connection",
    "Consultation",
    "Exchange",
    "Fault",
    "JudgeVersion",
    "Order",
    "Run",
    "Showing",
    "Upload",
    "Verdict",
    "WatchModel",
]
