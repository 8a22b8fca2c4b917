"""Jurat from Python. `Client` talks to a server. `calibrate` and `gate` run the `jurat` command on files."""

from jurat_client.command import calibrate, gate
from jurat_client.errors import ApiError, JuratError
from jurat_client.project import Client, Project
from jurat_client.reports import Evaluation, Exam, GateReport, Rate, Report
from jurat_client.watch import Watch

__all__ = [
    "ApiError",
    "Client",
    "Evaluation",
    "Exam",
    "GateReport",
    "JuratError",
    "Project",
    "Rate",
    "Report",
    "Watch",
    "calibrate",
    "gate",
]
