"""One piece of a case as HTML: prose, fields, an image, or a placeholder. A conversation has hundreds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any, Self

from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.cases.attachments import IMAGE_NAME, NOT_SHOWN, STORED_IMAGE, images_in
from labeling.cases.content import Piece
from labeling.cases.fields import PASSAGE_FIELDS, SOURCE_FIELDS
from labeling.cases.images import ticket_for
from labeling.display.direction import direction
from labeling.display.json_fields import MAX_RUNS, fields_html
from labeling.display.markup import code_html, has_code_or_maths, is_past_markdown, markdown_html, plain_html
from labeling.models import Participant

_OTHERS = ("user", "system", "developer")
# Finding the stored place of each character of a longer text would keep the reader waiting.
MAX_PLACED = 300_000


@dataclass(frozen=True)
class FieldView:
    """`images` has the address that this reader's browser may load, by each image's name."""

    name: str
    images: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, value: Any, reader: Participant | None) -> Self:
        return cls(
            name, {image: _url_of(address, reader) for image, address in images_in(value).items() if reader}
        )

    def html(self, piece: Piece) -> SafeString:
        named = IMAGE_NAME.findall(piece.text) if self.images else []
        pictures = "".join(self._picture(name) for name in dict.fromkeys(named) if name in self.images)
        others = piece.other_keys and f'<pre dir="ltr">{escape(piece.other_keys)}</pre>'
        opening = f'<div data-field="{self.name}" data-part="{piece.part}">'
        return SafeString(f"{opening}{self._text(piece)}{pictures}</div>{others}")

    def _text(self, piece: Piece) -> str:
        text, speaker = piece.text, piece.block.speaker
        if text != piece.block.text and (len(text) > MAX_PLACED or piece.block.text.count("\\") > MAX_RUNS):
            # It is a string inside JSON, which is then shown as it is stored.
            return f'<pre dir="ltr">{code_html(piece.block.text)}</pre>'
        places = piece.places
        if not text:
            return format_html('<p class="muted"><i>{}</i></p>', _("Empty"))
        if text in self.images or (text.startswith(NOT_SHOWN) and text.endswith("]")):
            return f'<div class="text placeholder" dir="ltr">{plain_html(text, places)}</div>'
        if piece.is_data:
            code = f'dir="ltr">{code_html(text, places)}</pre>'
            if fields := fields_html(text, places, is_passage=self.name in PASSAGE_FIELDS):
                return f'<div class="fields rendered" dir="ltr">{fields}</div><pre class="source" {code}'
            return f"<pre {code}"
        plain = f'dir="{direction(text)}">{plain_html(text, places)}</div>'
        is_reply = speaker == "assistant" or (speaker not in _OTHERS and self.name not in SOURCE_FIELDS)
        if not (is_reply or has_code_or_maths(text)) or is_past_markdown(text):
            return f'<div class="text" {plain}'
        html = markdown_html(text, places)
        # A wide table scrolls on its own, and the keyboard must be able to reach it.
        focus = ' tabindex="0"' if "<table" in html else ""
        return f'<div class="prose rendered"{focus}>{html}</div><div class="text source" {plain}'

    def _picture(self, name: str) -> str:
        image = f'<img src="{escape(self.images[name])}" alt="{name[1:-1]}" loading="lazy" decoding="async">'
        return f'<button type="button" class="picture" data-zooms>{image}</button>'


def _url_of(address: str, reader: Participant) -> str:
    if stored := STORED_IMAGE.fullmatch(address):
        return reverse("labeling:image", args=[reader.project.slug, stored[2], ticket_for(reader, stored[2])])
    return address
