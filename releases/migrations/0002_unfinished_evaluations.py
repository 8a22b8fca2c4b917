from django.apps.registry import Apps
from django.db import migrations


def delete_answers_with_no_evaluation(apps: Apps, _editor: object) -> None:
    """An evaluation that was killed as it began left them, where nobody could see or remove them."""
    evaluations = apps.get_model("releases", "Evaluation").objects
    sets = (
        apps.get_model("labeling", "CaseSet")
        .objects.filter(is_calibration=False)
        .exclude(pk__in=evaluations.values("case_set"))
        .exclude(pk__in=evaluations.exclude(baseline_set=None).values("baseline_set"))
    )
    cases = apps.get_model("labeling", "Case").objects.filter(case_set__in=sets)
    verdicts = apps.get_model("judging", "Verdict").objects.filter(case__in=cases)
    imports = {pk for rows in (verdicts, cases) for pk in rows.values_list("imported", flat=True).distinct()}
    for rows in (verdicts, cases, sets, apps.get_model("labeling", "Import").objects.filter(pk__in=imports)):
        rows.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0001_initial"),
        ("judging", "0002_uploads"),
        ("labeling", "0007_draw_key"),
    ]

    operations = [migrations.RunPython(delete_answers_with_no_evaluation, migrations.RunPython.noop)]
