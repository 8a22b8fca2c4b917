from typing import Any

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from common.files.source_file import MAX_TABLE_BYTES, TextFile
from common.files.uploaded import uploaded_table

TOO_LARGE = format_lazy(_("The file is larger than the limit of {} MB."), MAX_TABLE_BYTES // 1024**2)


class TableField(forms.FileField):
    """Its cleaned value is a `TextFile`."""

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        """So that the browser can refuse a file before sending it."""
        return super().widget_attrs(widget) | {"data-max-bytes": MAX_TABLE_BYTES, "data-too-large": TOO_LARGE}

    def clean(self, data: Any, initial: Any = None) -> TextFile | None:
        if not (upload := super().clean(data, initial)):
            return None
        if upload.size > MAX_TABLE_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return uploaded_table(upload)
