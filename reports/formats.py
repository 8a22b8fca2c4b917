from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from reports.data import Report
from reports.terminal import report_text


def standalone_html(report: Report) -> str:
    """One file, which asks the network for nothing."""
    stylesheet = Path(str(finders.find("jurat.css"))).read_text(encoding="utf-8")
    context = {
        "report": report,
        "false_accepts": report.false_accepts,
        "stylesheet": mark_safe(stylesheet),
        "is_demo": settings.JURAT_DEMO,
    }
    return render_to_string("reports/standalone.html", context)


def render_report(report: Report, format_name: str) -> str:
    return {"text": report_text, "json": Report.to_json, "html": standalone_html}[format_name](report)
