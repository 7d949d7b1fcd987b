from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0002_single_rows")]
    operations = [
        migrations.AlterModelTable("Ledger", "dashboard_ledger"),
        migrations.RenameModel("Ledger", "TransitionSequence"),
    ]
