"""What is stored. Times are seconds since the epoch, as in the engine."""

from django.db import models


class Cluster(models.Model):
    name = models.TextField(primary_key=True)
    watched = models.BooleanField(default=True)  # a cluster that is removed keeps its history
    labels = models.JSONField(default=dict)
    epoch = models.BigIntegerField(default=0)  # grows with each new owner, which fences off the one before
    owner = models.TextField(default="")
    renewed_at = models.FloatField(default=0)
    evidence_at = models.FloatField(null=True)
    error = models.TextField(default="")
    revision = models.BigIntegerField(default=0)  # grows when any of its subjects changes
    memory = models.TextField(default="{}")


class Subject(models.Model):
    id = models.TextField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.PROTECT)
    revision = models.BigIntegerField()
    since = models.FloatField()
    restart_helps = models.BooleanField(db_index=True)
    data = models.TextField()


class TransitionSequence(models.Model):
    """One row. Whoever writes transitions holds its lock until commit, so `seq` follows commit order."""

    last = models.BigIntegerField(default=0)
    forgotten = models.BigIntegerField(default=0)  # transitions up to this one have passed retention

    class Meta:
        db_table = "dashboard_ledger"  # so that a worker of an earlier release can still write during an upgrade


class Transition(models.Model):
    seq = models.BigIntegerField(primary_key=True)
    subject = models.TextField()
    cluster = models.TextField()
    before = models.TextField(null=True)
    after = models.TextField(null=True)
    at = models.FloatField(db_index=True)
    until = models.FloatField(null=True)
    summary = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["subject", "seq"]), models.Index(fields=["cluster", "seq"])]


class Incident(models.Model):
    id = models.TextField(primary_key=True)
    cluster = models.TextField()
    root = models.JSONField()
    root_subject = models.TextField()
    subjects = models.JSONField()
    severity = models.TextField()
    restart = models.TextField()
    opened_at = models.FloatField(db_index=True)
    resolved_at = models.FloatField(null=True, db_index=True)


class Keeper(models.Model):
    """One row: the web process that does the chores."""

    holder = models.TextField(default="")
    renewed_at = models.FloatField(default=0)


class Alert(models.Model):
    """The outbox: what one receiver is owed about one incident. Its key is the receiver's handle on it."""

    key = models.TextField()
    receiver = models.TextField()
    incident = models.ForeignKey(Incident, models.CASCADE)
    severity = models.TextField()
    message = models.JSONField()
    labels = models.JSONField(default=dict)
    due_at = models.FloatField(null=True, db_index=True)
    fired_at = models.FloatField(null=True)
    resolved_at = models.FloatField(null=True)
    closed_at = models.FloatField(null=True)  # when the receiver was told that it is over
    muted = models.BooleanField(default=False)
    failures = models.IntegerField(default=0)
    error = models.TextField(default="")


class Silence(models.Model):
    subject = models.TextField(default="")
    check_id = models.TextField(default="")
    labels = models.JSONField(default=dict)
    author = models.TextField()
    reason = models.TextField()
    created_at = models.FloatField()
    expires_at = models.FloatField()


class ApiToken(models.Model):
    name = models.TextField(primary_key=True)
    digest = models.TextField(unique=True)
    role = models.TextField()


class RestartGrant(models.Model):
    class Outcome(models.TextChoices):
        ASKED = "asked", "Asked for"
        RESTARTED = "restarted", "Restarted; not yet shown to work"
        CURED = "cured", "Restarted, and that cured it"
        NOT_CURED = "not-cured", "Restarted, and that did not cure it"
        NOT_TAKEN = "not-taken", "Not restarted: no liveness probe acted on it"
        WITHDRAWN = "withdrawn", "Withdrawn"

    subject = models.TextField(db_index=True)
    cluster = models.TextField()
    namespace = models.TextField()
    pod = models.TextField()
    container = models.TextField()
    reason = models.TextField()
    granted_at = models.FloatField()
    expires_at = models.FloatField()
    outcome = models.TextField(choices=Outcome, default=Outcome.ASKED, db_index=True)
