from django.apps import apps
from django.db import connection


def test_the_migrations_leave_every_constraint_and_index_in_place(db):
    """Django may drop one along with another on the same column, and `makemigrations` cannot see that."""
    missing = {}
    with connection.cursor() as cursor:
        for model in apps.get_models():
            declared = {one.name for one in (*model._meta.constraints, *model._meta.indexes)}
            if (
                lost := declared
                - connection.introspection.get_constraints(cursor, model._meta.db_table).keys()
            ):
                missing[model] = lost

    assert missing == {}
