"""The settled clock. Moving its stored times back is, to it, the wall clock jumping ahead."""

import pytest

from scarec.storage.redis import keys
from scarec.storage.redis.clock import JUMP, PROBATION, tick
from scarec.storage.redis.connection import connect
from scarec.times import DAY, HOUR, MINUTE, wall_clock


@pytest.fixture
def lag_after(redis_url):
    (client := connect(redis_url)).delete(keys.CLOCK)
    tick(client)

    def lag_after(step):
        for field in ("settled", "wall"):
            client.hincrby(keys.CLOCK, field, -step)
        return round((wall_clock() - tick(client)) / MINUTE) * MINUTE

    return lag_after


@pytest.mark.parametrize("jump", [365 * DAY, -365 * DAY, HOUR])
def test_a_jump_that_is_undone_is_never_believed(lag_after, jump):
    assert [lag_after(step) for step in (MINUTE, jump, MINUTE, -jump)] == [0, jump, jump, 0]


def test_a_jump_is_believed_once_it_has_held_for_a_day_of_running(lag_after):
    lag_after(365 * DAY)
    steps = PROBATION // (step := JUMP - MINUTE)
    assert {lag_after(step) for _ in range(steps - 2)} == {365 * DAY}
    assert lag_after(8 * HOUR) == 365 * DAY + 8 * HOUR  # a night's pause
    assert [lag_after(step) for _ in range(2)][-1] == 0
