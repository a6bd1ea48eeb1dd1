"""The throttle against simulated servers, on a simulated clock."""

import heapq
import itertools
import math
import random
from types import SimpleNamespace

import pytest

from gradeline.calls import throttle as module
from gradeline.calls.errors import RateLimitError
from gradeline.calls.throttle import Throttle

HOSTED = SimpleNamespace(concurrency=(8, 1000), reports_overload=True, is_remote_api=True)
SELF_HOSTED = SimpleNamespace(concurrency=(4, 1000), reports_overload=False, is_remote_api=False)
REFUSAL_SECONDS = 0.002


class Simulation:
    """`seconds` gives a call's time from the number of calls before it and of those in flight, or None to refuse."""

    def __init__(self, monkeypatch, model, calls, seconds):
        self.now, self.refused, self.loads = 1.0, 0, []
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        throttle, ends, accepted = Throttle.for_served(model, 1000, 600), [], 0
        while calls or ends:
            while calls and throttle.has_room(len(ends)):
                took = seconds(self, accepted)
                heapq.heappush(ends, (self.now + (took or REFUSAL_SECONDS), throttle.launch(len(ends)), took))
                if took:
                    calls, accepted = calls - 1, accepted + 1
                    self.loads.append(accepted)
            self.now = min(ends[0][0] if ends else math.inf, self.now + 0.02)
            while ends and ends[0][0] <= self.now:
                _, ticket, took = heapq.heappop(ends)
                if took:
                    accepted -= 1
                    throttle.succeeded(ticket, took)
                else:
                    self.refused += 1
                    throttle.failed(ticket, RateLimitError("", wait=1), len(ends))
        self.seconds = self.now - 1


@pytest.mark.parametrize("model", [HOSTED, SELF_HOSTED])
@pytest.mark.parametrize("quick", [0, 8, 300])
def test_a_slow_reply_is_not_overload(monkeypatch, model, quick):
    run = Simulation(monkeypatch, model, 1000, lambda run, _: 0.01 if len(run.loads) < quick else 5)
    assert run.seconds <= 26


@pytest.mark.parametrize("seed", range(5))
def test_scattered_times_are_no_queue(monkeypatch, seed):
    chance = random.Random(seed)
    run = Simulation(monkeypatch, SELF_HOSTED, 1000, lambda *_: chance.lognormvariate(math.log(2), 0.7))
    assert run.seconds <= 50


@pytest.mark.parametrize("slots", [1, 4, 16])
def test_a_server_that_queues_is_kept_busy_and_not_flooded(monkeypatch, slots):
    free_at = [0.0] * slots

    def seconds(run, _):
        heapq.heapreplace(free_at, end := max(run.now, free_at[0]) + 1)
        return end - run.now

    run = Simulation(monkeypatch, SELF_HOSTED, 100 * slots, seconds)
    assert run.seconds <= 105
    assert sorted(run.loads)[len(run.loads) // 2] <= max(8, 4 * slots)


@pytest.mark.parametrize("model", [HOSTED, SELF_HOSTED])
@pytest.mark.parametrize("allowed", [1, 10, 100])
def test_a_limit_on_calls_in_flight_is_found_and_used(monkeypatch, model, allowed):
    run = Simulation(monkeypatch, model, 100 * allowed, lambda _, in_flight: 1 if in_flight < allowed else None)
    assert run.seconds <= 105
    assert run.refused <= 50 * allowed


def test_scattered_refusals_do_not_hold_a_run_back(monkeypatch):
    chance = random.Random(0)
    run = Simulation(monkeypatch, HOSTED, 2000, lambda *_: None if chance.random() < 0.1 else 1)
    assert run.seconds <= 20


def test_with_every_call_refused_all_wait_as_long_as_they_are_told(monkeypatch):
    times = []
    Simulation(monkeypatch, HOSTED, 20, lambda run, _: times.append(run.now) if run.now < 10 else 0.1)
    assert len(times) <= 8 + 2 + 10
    assert all(later - earlier >= 1 for earlier, later in itertools.pairwise(times[10:]))
