"""An alert's attempts become rows of their own. Its old columns get defaults, since nothing fills them any more."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0005_fill_incident_record"),
    ]

    operations = [
        migrations.AlterField("alert", "error", models.TextField(db_default="")),
        migrations.AlterField("alert", "failures", models.IntegerField(db_default=0)),
        migrations.AlterField("alert", "muted", models.BooleanField(db_default=False)),
        migrations.AddField(
            model_name="alert",
            name="hits",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="thread",
            field=models.TextField(db_default=""),
        ),
        migrations.AddField(
            model_name="alert",
            name="told",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="silence",
            name="ended_by",
            field=models.TextField(db_default=""),
        ),
        migrations.AlterField(
            model_name="alert",
            name="closed_at",
            field=models.FloatField(db_index=True, null=True),
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("receiver", models.TextField()),
                ("message", models.JSONField()),
                ("resolved_at", models.FloatField(null=True)),
                ("owed_at", models.FloatField()),
                (
                    "state",
                    models.TextField(
                        choices=[("owed", "Owed"), ("sent", "Sent"), ("folded", "Folded"), ("refused", "Refused")],
                        default="owed",
                    ),
                ),
                ("attempts", models.IntegerField(default=0)),
                ("due_at", models.FloatField(default=0)),
                ("sent_at", models.FloatField(db_index=True, null=True)),
                ("error", models.TextField(default="")),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notifications", to="dashboard.alert"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["state", "receiver", "id"], name="dashboard_n_state_8263d3_idx")],
            },
        ),
    ]
