"""What an evaluation measures: the runs that were asked for, their rivals, and the searches."""

from collections.abc import Sequence
from dataclasses import replace

from foveate.errors import OptionError
from foveate.evaluation.baseline import Saving, saving_on
from foveate.evaluation.bench import Bench, Series, name_of, title_of
from foveate.evaluation.losses import Loss, find_losses
from foveate.evaluation.rows import Row, row_of
from foveate.evaluation.runner import Stills, Trial
from foveate.evaluation.sampled_saving import ROUNDS, sampled_saving
from foveate.evaluation.search import BASELINES, begin, is_baseline, ladder, reaches, search
from foveate.ledger import Link
from foveate.options import MIN_BUDGET, Options

UNSPENT = 0.8
"""If a run reads less than this much of its budget, its rivals also get just the share it read."""
NEAR = 1.6
"""Between two rows whose shares differ by at most this factor, a saving is interpolated."""


class Study:
    """Each saving may come from a `sample` of this many images, or with None from all.

    `notes` names the presets that were left out.
    """

    def __init__(self, bench: Bench, sample: int | None) -> None:
        self.bench, self._sample = bench, sample or 0
        self.notes: list[str] = []
        self.is_sampled = False
        self._may_sample = bench.is_mean and sample is not None and not bench.options.camera.bins
        self._savings: dict[tuple[Series, str], Saving | None] = {}

    def compare(self, runs: Sequence[Options]) -> None:
        """Measure the runs, both rivals at the same shares, and the savings."""
        ours = self.bench.measure([run for run in runs if not is_baseline(run)])
        budgets = {run.budget or 1 for run in runs}
        unspent = (each.share for each in ours if each.share < UNSPENT * each.budget)
        budgets |= {max(float(f"{share:.2g}"), MIN_BUDGET) for share in unspent}
        rivals = {name: self._measure_rival(name, budgets) for name in BASELINES}
        asked = [each for each in rivals["binned"] if each.run in runs]
        pairs = [(each, name) for each in ours for name in BASELINES]
        for series, name in (*pairs, *((each, "uniform") for each in asked)):
            self._savings[series, name] = self._saving(series, name)

    def search(self, runs: Sequence[Options], keep: Sequence[float], optional: bool) -> None:
        """Search from each run's budget for each share to `keep`, and do so for both rivals.

        If the runs are `optional`, one that cannot look at these scenes is noted and left out.
        """
        starts = [run for run in runs if not is_baseline(run)]
        first = set() if self.bench.options.camera.bins else {(starts or runs)[0].budget or 1}
        starts += (self._measure_rival(name, first)[0].run for name in BASELINES)
        if self.bench.options.profile or self.bench.options.noise:  # whole frames may lose too
            self.bench.measure([self._rival("uniform", 1)])
        for number, run in enumerate(starts, 1):
            stage = f" (search {number} of {len(starts)})"
            try:
                if not self.bench.curve(run):
                    begin(self.bench, run, stage)
            except OptionError as error:
                if not optional:
                    raise
                self.notes.append(f"{name_of(run.preset)} was left out: {error}")
                continue
            for share in keep:
                search(self.bench, run, share * self.bench.original.score[0], stage)

    def rows(self, link: Link) -> list[Row]:
        """The originals, our presets and then the rivals, each by rising budget."""
        return [self._row(each, link) for each in self._ordered()]

    def losses(self, keep: float) -> list[Loss]:
        """Those of the preset that keeps this share on the fewest pixels, beside `binned`."""
        goal = keep * self.bench.original.score[0]
        ours = [each for each in self.bench.series if not is_baseline(each.run)]
        measured = ours or self.bench.series
        if enough := [each for each in measured if reaches(each.score[0], goal)]:
            shown = min(enough, key=lambda each: (each.is_modelled, each.share))
        else:
            shown = max(measured, key=lambda each: each.score[0])
        least = (ladder(self.bench, self._rival("binned")) or [1])[0]
        binned = self._rival("binned", max(float(f"{shown.share:.2g}"), least))
        return find_losses(self.bench, shown, [] if shown.run.preset == "binned" else [binned])

    def _ordered(self) -> list[Series]:
        ranks = [name_of(each.run.preset) for each in self.bench.series]

        def place(series: Series) -> tuple[bool, int, float]:
            name, is_rival = name_of(series.run.preset), is_baseline(series.run)
            return is_rival, (BASELINES if is_rival else ranks).index(name), series.budget

        return [self.bench.original, *sorted(self.bench.series, key=place)]

    def _row(self, series: Series, link: Link) -> Row:
        uniform, binned = (self._savings.get((series, name)) for name in ("uniform", "binned"))
        row = row_of(series, self.bench.original.score, link)
        return replace(row, pixel_saving=uniform, binned_saving=binned)

    def _rival(self, name: str, budget: float | None = None) -> Options:
        return replace(self.bench.options, preset=name, budget=budget, early_stop=False)

    def _measure_rival(self, name: str, budgets: set[float]) -> list[Series]:
        """A camera with few sizes of bin is measured at each, and at the budgets that buy one."""
        if self.bench.options.camera.bins:
            sizes = ladder(self.bench, self._rival(name)) or [1]
            budgets = {*sizes, *(budget for budget in budgets if budget >= sizes[0])}
        return self.bench.measure([self._rival(name, budget) for budget in sorted(budgets)])

    def _saving(self, ours: Series, name: str) -> Saving | None:
        bench, rival, scenes = self.bench, self._rival(name), self.bench.scenes
        if not (self._may_sample and isinstance(scenes, Stills)):
            search(bench, rival, ours.score[0])
        elif known := self._sampling_from(ours, bench.curve(rival)):

            def probe(budget: float, images: Sequence[int]) -> list[Trial]:
                run = replace(rival, budget=budget)
                return scenes.trials([run], f"a sample of {title_of([run])}", images)[0]

            self.is_sampled, seed = True, bench.options.seed
            others = [each for each in bench.series if each.budget == known.budget]
            return sampled_saving(ours, known, bench.original, others, probe, self._sample, seed)
        curve = [(each.share, each.score) for each in bench.curve(rival)]
        return saving_on(ours.share, ours.score, curve, bench.original.score)

    def _sampling_from(self, ours: Series, curve: Sequence[Series]) -> Series | None:
        """The rival's row to go on from. None if the rows say enough, or no sample could help."""
        first = next(
            (n for n, each in enumerate(curve) if reaches(each.score[0], ours.score[0])), len(curve)
        )
        known = curve[max(first - 1, 0)]
        is_near = 0 < first < len(curve) and curve[first].share <= NEAR * known.share
        has_room = known.share < 0.5 and known.score[0] < self.bench.original.score[0]
        is_enough = self._sample >= 2 * ROUNDS
        return known if has_room and is_enough and not is_near else None
