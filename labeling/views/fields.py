from typing import Any

from django import forms
from django.utils.translation import gettext as _

from common.files.source_file import MAX_TABLE_BYTES, TextFile
from common.files.uploaded import uploaded_table
from common.language.formats import numeral


class TableField(forms.FileField):
    """Its cleaned value is a `TextFile`."""

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        """So that the browser can refuse a file before sending it."""
        return super().widget_attrs(widget) | {
            "data-max-bytes": MAX_TABLE_BYTES,
            "data-too-large": _too_large(),
        }

    def clean(self, data: Any, initial: Any = None) -> TextFile | None:
        if not (upload := super().clean(data, initial)):
            return None
        if upload.size > MAX_TABLE_BYTES:
            raise forms.ValidationError(_too_large())
        return uploaded_table(upload)


def _too_large() -> str:
    return _("The file is larger than the limit of %(limit)s MB.") % {
        "limit": numeral(MAX_TABLE_BYTES // 1024**2)
    }
