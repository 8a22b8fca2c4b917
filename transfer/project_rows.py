"""Which rows are a project's. It is worked out from the models, so a new table cannot be forgotten."""

from functools import cache
from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.db.models import ForeignKey, Model, QuerySet

from labeling.models import Project


def references(model: type[Model]) -> dict[str, type[Model]]:
    """Each foreign key's name, and the model that it points to."""
    keys = [field for field in model._meta.concrete_fields if isinstance(field, ForeignKey)]
    return {field.name: field.target_field.model for field in keys}


@cache
def project_models() -> dict[type[Model], str]:
    """Each with its lookup to the project, and after every model that it points to."""
    graph = {model: {*references(model).values()} - {model} for model in apps.get_models()}
    paths: dict[type[Model], list[str]] = {Project: []}
    for model in TopologicalSorter(graph).static_order():
        optional = {field.name for field in model._meta.concrete_fields if field.null}
        ways = [
            (name in optional, len(paths[target]), [name, *paths[target]])
            for name, target in references(model).items()
            if target in paths
        ]
        if ways:
            paths[model] = min(ways)[2]
    return {model: "__".join(path) or "pk" for model, path in paths.items()}


def rows_of(model: type[Model], project_id: int) -> QuerySet[Any]:
    """With those that the model's usual manager hides."""
    return model._base_manager.filter(**{project_models()[model]: project_id})
