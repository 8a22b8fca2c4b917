from labeling.models import Event, Participant, Project


def record_event(
    project: Project, action: str, *, actor: Participant | None = None, **detail: object
) -> None:
    """`detail` holds ids and counts only: names must stay erasable, and votes hidden."""
    Event.objects.create(project=project, actor=actor, action=action, detail=detail)
