"""The file that a new judge begins as."""

import json

from judging.llm.providers import PROVIDERS
from judging.models import Connection
from labeling.models import Project


def starter_file(project: Project) -> str:
    connection = Connection.objects.filter(provider__in=PROVIDERS).order_by("name").first()
    model = (
        next(iter([*connection.prices, *connection.listed_models]), "the-model")
        if connection
        else "the-model"
    )
    cap = connection.token_cap_key if connection else "max_tokens"
    lines = [
        "name: my-judge",
        f"connection: {json.dumps(connection.name, ensure_ascii=False) if connection else 'local'}",
        f"model: {json.dumps(model, ensure_ascii=False)}",
        f"parameters: {{{cap}: 2000}}",
        "fields: [input, context, reference, answer]",
        'instructions: ""',
        "budgets:",
        "  false_accept: 5%",
        "  false_reject: 25%",
        "  unscored: 5%",
        *(["  flips: 10%"] if project.rubric.is_pairwise else []),
        "",
        "# checks:",
        "#   personal_data: [email, phone, card, iban]",
        "#   forbidden: ['(?i)guarantee']",
        "#   length: {max: 2000}",
    ]
    return "\n".join(lines) + "\n"
