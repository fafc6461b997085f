"""The paper's acquisition experiments, and ours. Each varies a `Search` and gives a table."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from foveate.evaluation.statistics import Estimate
from foveate.evaluation.tables import Chart, Row, Table
from foveate.papers.acquisition.scenes import BACKGROUNDS, Stimulus
from foveate.papers.acquisition.trials import (
    PLACEMENTS,
    Search,
    Trial,
    equal_bandwidth_rate,
)
from foveate.papers.intervals import mean, share
from foveate.papers.uniform_camera import SIDE, UNIFORM_RATE

SWEEP_RADII = {"snr": 43.0, "frequency": 43.0}
"""The half-power radius of the paper's sweeps."""

_PLOTTED = ("acquired", "placements")
_cached_trials = lru_cache(maxsize=256)(Search.trials)


def contenders(search: Search) -> dict[str, Search]:
    """The three searchers, and two controls: one that ignores its glimpses, and even bins."""
    names = ("bayesian", "mutual-information", "random", "blind")
    binned = replace(search, searcher="bayesian", sensor="binned")
    return {**{name: replace(search, searcher=name) for name in names}, "evenly binned": binned}


def scores(search: Search) -> Row:
    """`placements` is the mean over the runs that acquired the target, as in the paper."""
    trials = _trials(search)
    placements = [len(trial.path) for trial in trials if trial.acquired]
    glimpses = sum(len(trial.path) for trial in trials)
    return {
        "acquired": share([trial.acquired for trial in trials]),
        "acquired_in_3": _acquired_by(trials, 3),
        "placements": mean(placements) if placements else None,
        "share_a_glimpse": sum(trial.pixels_read for trial in trials) / glimpses / SIDE**2,
    }


def headline(search: Search) -> list[Row]:
    return [{"searcher": name, **scores(each)} for name, each in contenders(search).items()]


def against_snr(search: Search) -> Table:
    rows = _sweep(search, (29, 58, 86, 115), (-24, -20, -17, -14, -11, -8, -5, -2))
    return Table("Acquisition against SNR", rows, Chart("snr_db", _PLOTTED, "searcher", "cycles"))


def against_frequency(search: Search) -> Table:
    rows = _sweep(search, (29, 58, 86, 115, 140), (-24, -17, -14, -2))
    chart = Chart("cycles", _PLOTTED, "searcher", "snr_db")
    return Table("Acquisition against the target's frequency", rows, chart)


def against_background(search: Search) -> Table:
    rows = [
        {"noise": name, **row}
        for name in BACKGROUNDS
        for row in headline(replace(search, stimulus=replace(search.stimulus, background=name)))
    ]
    chart = Chart("noise", _PLOTTED, "searcher")
    return Table("Acquisition in each kind of noise", rows, chart)


def against_time(search: Search) -> Table:
    """Beside uniform cameras that detect the target in a frame with a fixed chance."""
    rate = equal_bandwidth_rate(search.acuity)
    rows: list[Row] = [
        {"searcher": name, "ms": 1000 * n / rate, "acquired": _acquired_by(_trials(each), n)}
        for name, each in contenders(search).items()
        for n in range(PLACEMENTS + 1)
    ]
    for chance in (0.55, 0.9):
        name = f"uniform, {chance:.0%} a frame"
        for n in range(int(PLACEMENTS * UNIFORM_RATE / rate) + 1):
            exact = 1 - (1 - chance) ** n
            # Nothing is learned between frames, so each value holds until the next arrives.
            for frames in (n, min(n + 1, PLACEMENTS * UNIFORM_RATE / rate)):
                ms = 1000 * frames / UNIFORM_RATE
                rows.append({"searcher": name, "ms": ms, "acquired": Estimate(exact, exact, exact)})
    title = f"Acquisition against time, at {rate:.0f} Hz beside a uniform {UNIFORM_RATE:.0f} Hz"
    return Table(title, rows, Chart("ms", ("acquired",), "searcher"))


def against_sensor(search: Search) -> Table:
    rows = [
        {"sensor": sensor, **row}
        for sensor in ("smooth", "superpixel")
        for row in _sweep(
            replace(search, sensor=sensor), (search.stimulus.cycles,), (-20, -17, -14)
        )
    ]
    return Table(
        "Acquisition on each sensor", rows, Chart("snr_db", _PLOTTED, "searcher", "sensor")
    )


EXPERIMENTS: dict[str, Callable[[Search], Table]] = {
    "snr": against_snr,
    "frequency": against_frequency,
    "time": against_time,
    "noise": against_background,
    "sensors": against_sensor,
}


def _sweep(search: Search, frequencies: tuple[float, ...], snrs: tuple[float, ...]) -> list[Row]:
    return [
        {"cycles": cycles, "snr_db": snr, **row}
        for cycles in frequencies
        for snr in snrs
        for row in headline(
            replace(search, stimulus=replace(search.stimulus, cycles=cycles, snr=snr))
        )
    ]


def _acquired_by(trials: list[Trial], placements: int) -> Estimate:
    return share([trial.acquired and len(trial.path) <= placements for trial in trials])


def _trials(search: Search) -> list[Trial]:
    """A searcher that ignores its glimpses takes the same paths on any stimulus: run it once."""
    ignores = search.searcher in ("random", "blind")
    return _cached_trials(replace(search, stimulus=Stimulus()) if ignores else search)
