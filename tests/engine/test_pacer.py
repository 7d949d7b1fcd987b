import asyncio
import itertools
from types import SimpleNamespace

import pytest

from probes.sources import pacer


@pytest.mark.parametrize(("lags", "glances"), [([0], 1), ([0.5, 0.2, 0], 3), (itertools.repeat(1), 30)])
def test_a_first_look_waits_while_the_loop_lags_but_not_for_ever(monkeypatch, lags, glances):
    lags, passed = iter(lags), []

    async def sleep(seconds):
        passed.append(seconds + next(lags))

    monkeypatch.setattr(pacer, "time", SimpleNamespace(monotonic=lambda: sum(passed)))
    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(pacer.Pacer().wait())
    assert len(passed) == glances


def test_a_first_look_waits_until_the_reports_of_earlier_ones_are_written():
    async def begin_behind_a_backlog():
        written = asyncio.Event()
        waiting = asyncio.create_task(pacer.Pacer(written.wait).wait())
        _, held = await asyncio.wait([waiting], timeout=0.3)
        written.set()
        await waiting
        return bool(held)

    assert asyncio.run(begin_behind_a_backlog())
