from collections.abc import Mapping
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import mark_safe

from reports.calibration.schema import Report
from reports.render.text import report_text


def standalone_page(template: str, context: Mapping[str, object]) -> str:
    """One file, which asks the network for nothing."""
    stylesheet = Path(str(finders.find("jurat.css"))).read_text(encoding="utf-8")
    frame = {"stylesheet": mark_safe(stylesheet), "is_demo": settings.JURAT_DEMO, "made_at": timezone.now()}
    return render_to_string(template, {**context, **frame})


def standalone_html(report: Report) -> str:
    return standalone_page("reports/standalone.html", {"report": report, "first_few": ":"})


def render_report(report: Report, format_name: str) -> str:
    return {"text": report_text, "json": Report.to_json, "html": standalone_html}[format_name](report)
