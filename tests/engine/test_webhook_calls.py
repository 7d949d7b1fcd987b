"""The API server's own count of its calls to a webhook."""

from collections import Counter

import pytest

from probes.evidence import Attempt
from probes.parse.admission import CallCounter
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_ageing import serve_a_webhook, webhook

NAME = "guard.ops.example.test"


class ApiServers:
    def __init__(self, story, policy="Fail"):
        self.story, self.policy, self.counter = story, policy, CallCounter()
        self.replicas, self.probe_error, self.probe_failing_since = [Counter(), Counter()], "", 1
        story.run(5, self.sample)

    def call(self, outcome="", seconds=0.01, replica=0):
        labels = f'name="{NAME}",type="validating"'
        series = {
            f"admission_duration_seconds_count{{{labels}}}": 1,
            f"admission_duration_seconds_sum{{{labels}}}": seconds,
        }
        if outcome:
            series[
                f"fail_open_count{{{labels}}}"
                if outcome == "skipped"
                else f'rejection_count{{error_type="{outcome}",{labels}}}'
            ] = 1
        self.replicas[replica].update(series)
        self.sample(replica)

    def sample(self, replica=0):
        page = "".join(
            f"apiserver_admission_webhook_{name} {value}\n" for name, value in self.replicas[replica].items()
        )
        self.counter.feed(f"\n{page}process_start_time_seconds {replica}\n".encode(), self.story.now)
        failure = (
            {"error": self.probe_error, "failing_since": self.probe_failing_since, "failures": 9}
            if self.probe_error
            else {}
        )
        serve_a_webhook(self.story, Attempt(at=self.story.now, **failure))
        self.story.more["webhook_configurations"][0].webhooks[0].failure_policy = self.policy
        self.story.more["calls"] = self.counter.calls


def test_calls_that_fail_are_failing_until_one_succeeds(working):
    api = ApiServers(working)
    working.run(20, lambda: api.call("calling_webhook_error"))
    assert (webhook(working).status, counting(webhook(working))) == ("failing", {"webhook-failing"})
    working.run(3000, api.sample, step=20)
    assert webhook(working).status == "failing"
    working.run(5, api.call)
    assert webhook(working).status == "healthy"


@pytest.mark.parametrize(("outcome", "seconds"), [("no_error", 600), ("calling_webhook_error", 5)])
def test_denials_and_one_moments_failure_are_no_fault(working, outcome, seconds):
    api = ApiServers(working)
    working.run(seconds, lambda: api.call(outcome))
    working.run(600, api.sample)
    assert (webhook(working).status, webhook(working).findings) == ("healthy", ())


def test_another_replicas_old_failures_are_not_taken_for_new_ones(working):
    api = ApiServers(working)
    api.replicas[1][f'fail_open_count{{name="{NAME}",type="validating"}}'] = 900
    api.replicas[1][f'admission_duration_seconds_count{{name="{NAME}",type="validating"}}'] = 900
    for replica in (1, 0) * 10:
        working.run(5, lambda replica=replica: api.call(replica=replica))
        assert webhook(working).findings == ()


@pytest.mark.parametrize(("seconds", "checks"), [(3, {"webhook-slow", "webhook-failing"}), (0.01, {"webhook-failing"})])
def test_an_ignored_webhook_is_critical_only_if_writes_wait_it_out(working, seconds, checks):
    api = ApiServers(working, "Ignore")
    working.run(130, lambda: api.call("skipped", seconds))
    assert (counting(webhook(working)), webhook(working).status) == (checks, "failing" if seconds > 1 else "degraded")
    assert ("wait for the webhook" in webhook(working).findings[-1].summary) == (seconds > 1)


def test_real_calls_that_succeed_outrank_a_probe_that_fails(working):
    api = ApiServers(working)
    api.probe_error = "no answer"
    working.run(60, api.call)
    assert (webhook(working).status, webhook(working).witnesses) == ("healthy", ("admission",))


@pytest.mark.parametrize(("later", "pages"), [("", False), ("calling_webhook_error", True), (None, True)])
def test_a_probe_that_has_just_begun_to_fail_waits_for_word_of_the_next_real_calls(working, later, pages):
    api = ApiServers(working)
    api.probe_error, api.probe_failing_since = "no answer", working.now
    working.run(5, api.call)
    for _ in range(12):
        working.run(5, api.sample if later is None else lambda: api.call(later))
        assert pages or not counting(webhook(working))
    assert bool(counting(webhook(working))) is pages


def test_a_controllers_log_shows_failed_calls_too(working):
    def write():
        serve_a_webhook(working, Attempt(at=working.now))
        working.pod.log(lines.failed_reconcile(f'failed calling webhook "{NAME}": received invalid webhook response'))

    working.run(30, write)
    assert counting(webhook(working)) == {"webhook-failing"}


def test_one_replica_whose_calls_all_fail_is_not_hidden_by_another(working):
    api = ApiServers(working)
    for replica in (1, 0) * 6:
        working.run(5, lambda replica=replica: api.call("calling_webhook_error" if replica else "", replica=replica))
    assert counting(webhook(working)) == {"webhook-failing"}


def test_calls_that_fail_while_their_server_is_failing_join_its_incident(working):
    working.widget(2, 1)
    assert working.run(130).status == "failing"
    api = ApiServers(working)
    working.run(20, lambda: api.call("calling_webhook_error"))
    assert [len(each.subjects) for each in working.report.incidents] == [2]
