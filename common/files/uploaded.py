from pathlib import Path

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from common.files.source_file import TextFile


def uploaded_table(upload: UploadedFile) -> TextFile:
    """One that Django has put on disk is read from there."""
    if isinstance(upload, TemporaryUploadedFile):
        return TextFile(upload.name or "", Path(upload.temporary_file_path()))
    upload.seek(0)
    return TextFile(upload.name or "", upload.read())
