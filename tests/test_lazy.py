from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from foveate.lazy import lazy


def test_two_instances_are_worked_out_at_the_same_time_and_each_once():
    meeting = Barrier(2, timeout=30)

    class Thing:
        @lazy
        def place(self):
            return meeting.wait()

    things = Thing(), Thing()
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda thing: thing.place, things))
    assert sorted(places) == [0, 1]
    assert [thing.place for thing in things] == places
