"""A rubric that is being edited, on the form or as YAML. The session keeps it until it is saved."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from django.conf import settings
from django.http import QueryDict
from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from common.errors import Refused
from common.text import read_whole_number
from labeling.models import Project
from labeling.rubrics.definition import Rubric
from labeling.rubrics.editing import rewritten
from labeling.rubrics.renames import Renames
from labeling.rubrics.versions import rubric_file
from labeling.views.rubric_form import RubricForm

_RENAMES = TypeAdapter(Renames)


@dataclass
class Draft:
    """`renames` lead from the saved rubric to `source`. A `form` holds what has been typed on top of that."""

    project: Project
    replaces: int
    source: str
    renames: Renames
    form: RubricForm | None = None

    @classmethod
    def posted(cls, project: Project, fields: QueryDict) -> Self:
        try:
            renames = _RENAMES.validate_json(fields.get("renames", "{}"))
        except ValidationError:
            renames = Renames()
        return cls(
            project,
            replaces=read_whole_number(fields.get("replaces", "")) or project.rubric_version.number,
            source=fields.get("source", project.rubric_version.source).replace("\r\n", "\n"),
            renames=renames,
            form=RubricForm.posted(fields) if fields.get("view") == "form" else None,
        )

    @property
    def rubric(self) -> Rubric:
        return Rubric.parse(rubric_file(self.source))

    @property
    def renames_json(self) -> str:
        return json.dumps(asdict(self.renames))

    def as_yaml(self) -> "Draft":
        """Refused while it is no valid rubric."""
        source, renames = self.source, self.renames
        if self.form:
            wanted, renamed = self.form.applied_to(self.rubric)
            source, renames = rewritten(source, wanted, renamed.criteria), renames.then(renamed)
        rubric = Rubric.parse(rubric_file(source))
        return Draft(self.project, self.replaces, source, renames.between(self.project.rubric, rubric))

    def as_form(self) -> "Draft":
        draft = self.as_yaml()
        draft.form = RubricForm.of(draft.rubric)
        if not draft.fits_form:
            raise Refused(_("This rubric is too large for the form. Edit it as YAML."), "yaml_only")
        return draft

    @property
    def fits_form(self) -> bool:
        return self.form is None or self.form.size <= settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
