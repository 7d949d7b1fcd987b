import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("digest", models.TextField(unique=True)),
                ("role", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("watched", models.BooleanField(default=True)),
                ("labels", models.JSONField(default=dict)),
                ("epoch", models.BigIntegerField(default=0)),
                ("owner", models.TextField(default="")),
                ("renewed_at", models.FloatField(default=0)),
                ("evidence_at", models.FloatField(null=True)),
                ("error", models.TextField(default="")),
                ("revision", models.BigIntegerField(default=0)),
                ("memory", models.TextField(default="{}")),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("cluster", models.TextField()),
                ("root", models.JSONField()),
                ("root_subject", models.TextField()),
                ("subjects", models.JSONField()),
                ("severity", models.TextField()),
                ("restart", models.TextField()),
                ("opened_at", models.FloatField(db_index=True)),
                ("resolved_at", models.FloatField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Keeper",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("holder", models.TextField(default="")),
                ("renewed_at", models.FloatField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Ledger",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last", models.BigIntegerField(default=0)),
                ("forgotten", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="RestartGrant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.TextField(db_index=True)),
                ("cluster", models.TextField()),
                ("namespace", models.TextField()),
                ("pod", models.TextField()),
                ("container", models.TextField()),
                ("reason", models.TextField()),
                ("granted_at", models.FloatField()),
                ("expires_at", models.FloatField()),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("asked", "Asked for"),
                            ("restarted", "Restarted; not yet shown to work"),
                            ("cured", "Restarted, and that cured it"),
                            ("not-cured", "Restarted, and that did not cure it"),
                            ("not-taken", "Not restarted: no liveness probe acted on it"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="asked",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.TextField(default="")),
                ("check_id", models.TextField(default="")),
                ("labels", models.JSONField(default=dict)),
                ("author", models.TextField()),
                ("reason", models.TextField()),
                ("created_at", models.FloatField()),
                ("expires_at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("receiver", models.TextField()),
                ("severity", models.TextField()),
                ("message", models.JSONField()),
                ("labels", models.JSONField(default=dict)),
                ("due_at", models.FloatField(db_index=True, null=True)),
                ("fired_at", models.FloatField(null=True)),
                ("resolved_at", models.FloatField(null=True)),
                ("closed_at", models.FloatField(null=True)),
                ("muted", models.BooleanField(default=False)),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("incident", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="dashboard.incident")),
            ],
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("revision", models.BigIntegerField()),
                ("since", models.FloatField()),
                ("restart_helps", models.BooleanField(db_index=True)),
                ("data", models.TextField()),
                ("cluster", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="dashboard.cluster")),
            ],
        ),
        migrations.CreateModel(
            name="Transition",
            fields=[
                ("seq", models.BigIntegerField(primary_key=True, serialize=False)),
                ("subject", models.TextField()),
                ("cluster", models.TextField()),
                ("before", models.TextField(null=True)),
                ("after", models.TextField(null=True)),
                ("at", models.FloatField(db_index=True)),
                ("until", models.FloatField(null=True)),
                ("summary", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["subject", "seq"], name="dashboard_t_subject_69757b_idx"),
                    models.Index(fields=["cluster", "seq"], name="dashboard_t_cluster_0ec7d9_idx"),
                ],
            },
        ),
    ]
