from django.db import migrations


def create(apps, schema_editor):
    for name in ("Ledger", "Keeper"):
        apps.get_model("dashboard", name).objects.create()


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial")]
    operations = [migrations.RunPython(create)]
