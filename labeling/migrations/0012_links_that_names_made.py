"""Version 0.1.0 kept a member and an imported voter of one name as one participant. This parts them.

They stay linked, so no figure changes, and an owner can undo the link.
"""

from typing import Any

from django.db import migrations


def part_namesakes(apps: Any, schema_editor: Any) -> None:
    people, votes, rulings, links = (
        apps.get_model("labeling", name)._base_manager
        for name in ("Participant", "Vote", "Ruling", "VoterLink")
    )
    for member in list(people.exclude(user=None)):
        voted = votes.filter(voter=member).exclude(imported=None)
        ruled = rulings.filter(adjudicator=member).exclude(imported=None)
        if not (voted.exists() or ruled.exists()):
            continue
        taken = {one.name.casefold() for one in people.filter(project=member.project_id)}
        name = member.name
        while name.casefold() in taken:
            name += " (imported)"
        voter = people.create(project_id=member.project_id, name=name)
        voted.update(voter=voter)
        ruled.update(adjudicator=voter)
        links.create(voter=voter, person=member, by_name=True)


class Migration(migrations.Migration):
    dependencies = [("labeling", "0011_one_group_for_two_spellings")]

    operations = [migrations.RunPython(part_namesakes, migrations.RunPython.noop)]
