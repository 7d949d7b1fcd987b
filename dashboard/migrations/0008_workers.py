from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0007_fill_outbox"),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("capacity", models.IntegerField()),
                ("renewed_at", models.FloatField()),
            ],
        ),
        migrations.AddField(
            model_name="cluster",
            name="added_at",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="cluster",
            name="heir",
            field=models.TextField(db_default=""),
        ),
    ]
