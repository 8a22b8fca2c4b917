"""The `jurat_gate` fixture. pytest finds it once this package is installed."""

from collections.abc import Callable
from typing import Any

import pytest

from jurat_client.command import gate
from jurat_client.errors import JuratError
from jurat_client.reports import GateReport
from jurat_client.tables import Table

CASES_SHOWN = 10


@pytest.fixture
def jurat_gate() -> Callable[..., GateReport]:
    """Call it as `jurat_client.gate`. The test fails unless every gate passes."""

    def require_pass(answers: Table, **options: Any) -> GateReport:
        try:
            report = gate(answers, **options)
        except JuratError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not report.passed:
            pytest.fail(_why_not(report), pytrace=False)
        return report

    return require_pass


def _why_not(report: GateReport) -> str:
    lines = [report.headline, *(one.finding for one in report.gates if one.outcome != "pass")]
    failing = [case for case in report.data["cases"] if case["candidate"]["stage"] != "accepted"]
    for case in failing[:CASES_SHOWN]:
        side = case["candidate"]
        reasons = [one["explanation"] or one["name"] for one in side["deductions"]]
        lines.append(
            " ".join([f"  {case['id']}: {side['stage']}.", side["unscored_cause"], *reasons]).rstrip()
        )
    if len(failing) > CASES_SHOWN:
        lines.append(f"  and {len(failing) - CASES_SHOWN} more")
    return "\n".join(lines)
