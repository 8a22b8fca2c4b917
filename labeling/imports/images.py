"""Taking the images out of a case that is being imported, to store each once. No address is fetched."""

import hashlib
import io
import re
import warnings
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.files.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE, MAX_IMAGES_IN_CASE
from common.files.source_file import TextFile
from common.files.traces.parts import as_image
from common.files.zips import IMAGE_SUFFIXES
from common.language.formats import numeral
from common.text import quoted
from labeling.cases.attachments import (
    INLINE_IMAGE,
    change_parts,
    change_texts,
    image_digests_in,
    is_left_out,
    parts_in,
    stored_addresses_in,
    with_data,
)
from labeling.imports.staging import touch_import
from labeling.models import Case, Image, Import

# Such an image is refused, with a message of our own.
warnings.filterwarnings("ignore", "Image size .* exceeds limit")

_MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "WEBP": "image/webp", "GIF": "image/gif"}
_DATA_ADDRESS = re.compile(r"data:image/(?:png|jpe?g|webp|gif);base64,", re.IGNORECASE)
_IN_MARKDOWN = re.compile(r"(!\[[^\[\]]*+\]\()([^()\n]++)(?=\))")
_LINK = re.compile(r"\w\w++:|//|@@@")
_BETWEEN_NAMES = r"[,;|\n]"
_LONGEST_PATH = 1000


class NoImage(Refused):
    """The bytes are not what they claim to be."""


class ImageKeeper:
    """In a check, `record` is not saved, and no image is."""

    def __init__(self, file: TextFile, record: Import) -> None:
        self._zipped = None if file.is_inspect_log else file.zipped
        self._record = record
        self._media_types: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def content_of(self, content: dict[str, Any], *, as_text: Collection[str] = ()) -> dict[str, Any]:
        """The fields `as_text` only mention a file."""
        kept = {field: value if field in as_text else self._value(value) for field, value in content.items()}
        addresses = set(stored_addresses_in(kept))
        if len(addresses) > MAX_IMAGES_IN_CASE:
            raise Refused(
                ngettext(
                    "A case may have %(count)s image.",
                    "A case may have %(count)s images.",
                    MAX_IMAGES_IN_CASE,
                )
                % {"count": numeral(MAX_IMAGES_IN_CASE)}
            )
        for address in addresses:
            if not self._stored_type(address.partition(",")[2]):
                raise Refused(
                    _("It points to an image that this project lacks. Import an export of the cases.")
                )
        return kept

    def may_be_in(self, text: str) -> bool:
        return self._zipped is not None or (";" in text and (";base64," in text or ";sha256," in text))

    def may_be_named_in(self, cell: Any) -> bool:
        return not isinstance(cell, str) or _is_file_name(cell) or bool(_DATA_ADDRESS.match(cell))

    def file_named(self, cell: Any) -> str | None:
        """The zip's image, if the cell is nothing but its name."""
        is_name = isinstance(cell, str) and _is_file_name(cell)
        return self._zipped.find(cell) if self._zipped and is_name else None

    def files_listed(self, cell: Any) -> set[str]:
        names = re.split(_BETWEEN_NAMES, cell) if isinstance(cell, str) and _is_file_name(cell) else []
        return set(filter(None, map(self.file_named, cell if isinstance(cell, list) else [cell, *names])))

    def has_erased_image(self, content: dict[str, Any]) -> bool:
        """Such an image has its address, by which its case is known again, and is not stored."""
        return bool(self._erased) and not self._erased.isdisjoint(image_digests_in(content))

    def named_in(self, cell: Any) -> list[str]:
        """The addresses of the images that a cell consists of, as data or by their files' names."""
        if isinstance(cell, str) and _DATA_ADDRESS.match(cell):
            return [self._address(cell)]
        items = cell if isinstance(cell, list) else [cell]
        if isinstance(cell, str) and _is_file_name(cell) and not self.file_named(cell):
            items = re.split(_BETWEEN_NAMES, cell)
        if not all(
            isinstance(item, str) and (_is_file_name(item) or _DATA_ADDRESS.match(item)) for item in items
        ):
            return []
        if self._zipped is None and any(map(_is_file_name, items)):
            self._counts["named"] += 1
            return []
        return [self._address(item) for item in items]

    def notes(self) -> Iterator[str]:
        wording = {
            "new": _("New images: %(count)s."),
            "animated": _("Animated images, of which people and judges see the first frame: %(count)s."),
            "damaged": _("Images in messages that are cut short or damaged: %(count)s."),
            "left_out": _(
                "Linked images and other files, for which people and judges get the same "
                "placeholder: %(count)s."
            ),
            "named": _(
                "Cells that name an image, and stay metadata: %(count)s. To show those, zip them "
                "with the table."
            ),
        }
        return (
            note % {"count": numeral(self._counts[key])} for key, note in wording.items() if self._counts[key]
        )

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._cell(value)
        if isinstance(value, list):
            value = [self._cell(item) if isinstance(item, str) else item for item in value]
        elif "role" not in value:
            value = change_texts(value, self._cell)
        value = change_texts(change_parts(value, self._part), self._text)
        self._counts["left_out"] += sum(map(is_left_out, parts_in(value)))
        return value

    def _part(self, part: dict[str, Any]) -> dict[str, Any]:
        image = as_image(part)
        address = image["image_url"].get("url") if image else None
        if not (image and isinstance(address, str)):
            return part
        if not (_DATA_ADDRESS.match(address) or (self._zipped and _is_file_name(address))):
            return part
        try:
            address = self._address(address)
        except NoImage:
            if _is_file_name(address):
                raise
            # A tracer cuts long values short, and nobody can mend that afterwards.
            self._counts["damaged"] += 1
            address = "damaged"
        return image | {"image_url": image["image_url"] | {"url": address}}

    def _cell(self, text: str) -> str:
        """One that is nothing but an image."""
        if self.file_named(text):
            return self._address(text)
        return self._address(text) if INLINE_IMAGE.fullmatch(text) else self._text(text)

    def _text(self, text: str) -> str:
        if ";base64," in text:
            text = INLINE_IMAGE.sub(lambda found: self._address_or_text(found[0]), text)
        if self._zipped and "![" in text:
            text = _IN_MARKDOWN.sub(lambda found: found[1] + self._address_or_text(found[2]), text)
        return text

    def _address_or_text(self, written: str) -> str:
        """An answer may well make one up, as an example."""
        if not (_DATA_ADDRESS.match(written) or self.file_named(written)):
            return written
        try:
            return self._address(written)
        except NoImage:
            return written

    def _address(self, written: str) -> str:
        data = self._bytes_of(written)
        digest = hashlib.sha256(data).hexdigest()
        if not self._stored_type(digest):
            self._store(digest, data, quoted(written))
        return f"data:{self._media_types[digest]};sha256,{digest}"

    def _bytes_of(self, written: str) -> bytes:
        if _DATA_ADDRESS.match(written):
            try:
                return b64decode(written.partition(",")[2] + "==")
            except ValueError:
                raise NoImage(_("An image's data is not whole base64.")) from None
        assert self._zipped
        if (name := self._zipped.find(written)) is None:
            raise Refused(
                _("The zip has no image %(file)s, or several of that name.")
                % {"file": quoted(written.strip())}
            )
        return self._zipped.read(name, MAX_IMAGE_BYTES)

    def _stored_type(self, digest: str) -> str:
        if digest not in self._media_types:
            stored = Image._base_manager.filter(project=self._record.project, digest=digest)
            self._media_types |= stored.values_list("digest", "media_type")
        return self._media_types.get(digest, "")

    def _store(self, digest: str, data: bytes, name: str) -> None:
        media_type, is_animated = _checked(data, name)
        self._media_types[digest] = media_type
        if digest in self._erased:
            return
        record = self._record
        if record.pk:
            # At once, since a batch of them could fill the memory.
            with transaction.atomic():
                if not record.published:
                    touch_import(record)
                Image.objects.create(
                    project=record.project,
                    imported=record,
                    digest=digest,
                    media_type=media_type,
                    is_animated=is_animated,
                    data=data,
                )
        self._counts["new"] += 1
        self._counts["animated"] += is_animated

    @cached_property
    def _erased(self) -> set[str]:
        cases = Case.objects.filter(case_set__project=self._record.project, is_withdrawn=True, is_erased=True)
        return {one for hashes in cases.values_list("hashes", flat=True) for one in hashes.get("images", ())}


class ImageChecker(ImageKeeper):
    """For cases that are not stored yet, and may never be. Its `record` is not saved."""

    def __init__(self, file: TextFile, record: Import) -> None:
        super().__init__(file, record)
        self._data: dict[str, str] = {}

    def with_data_again(self, content: dict[str, Any]) -> dict[str, Any]:
        """Of the case that was read last."""
        data, self._data = self._data, {}
        return dict(with_data(content, data))

    def _address(self, written: str) -> str:
        address = super()._address(written)
        self._data[address] = (
            f"{address.partition(';')[0]};base64,{b64encode(self._bytes_of(written)).decode()}"
        )
        return address


def _is_file_name(text: str) -> bool:
    name = text[:_LONGEST_PATH].strip()
    return len(text) < _LONGEST_PATH and name.lower().endswith(IMAGE_SUFFIXES) and not _LINK.match(name)


def _checked(data: bytes, name: str) -> tuple[str, bool]:
    """Its media type, and whether it moves. Its size is read before any pixel is."""
    import PIL.Image

    if len(data) > MAX_IMAGE_BYTES:
        cause = ngettext(
            "%(name)s is larger than the limit of %(count)s byte.",
            "%(name)s is larger than the limit of %(count)s bytes.",
            MAX_IMAGE_BYTES,
        )
        raise Refused(cause % {"name": name, "count": numeral(MAX_IMAGE_BYTES)})
    limits = {"name": name, "count": numeral(MAX_IMAGE_SIDE), "all": numeral(MAX_IMAGE_PIXELS)}
    cause = ngettext(
        "%(name)s has more than %(count)s pixel on a side, or %(all)s in all.",
        "%(name)s has more than %(count)s pixels on a side, or %(all)s in all.",
        MAX_IMAGE_SIDE,
    )
    too_large = Refused(cause % limits)
    try:
        with PIL.Image.open(io.BytesIO(data), formats=list(_MEDIA_TYPES)) as image:
            if max(image.size) > MAX_IMAGE_SIDE or image.width * image.height > MAX_IMAGE_PIXELS:
                raise too_large
            image.load()
            # A camera's JPEG may hold a second picture, and is then called MPO.
            if image.format not in _MEDIA_TYPES:
                return "image/jpeg", False
            return _MEDIA_TYPES[image.format], bool(getattr(image, "is_animated", False))
    except (Refused, PIL.Image.DecompressionBombError):
        raise too_large from None
    except Exception:
        # The library raises whatever a damaged file makes it run into.
        raise NoImage(_("%(file)s is no whole PNG, JPEG, WebP or GIF.") % {"file": name}) from None
