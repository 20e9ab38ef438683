"""What the stored experiments say of each failure."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean

import msgspec

from manyturn.core.job import Purpose
from manyturn.diagnosis.experiments import AGAIN, CONCAT, ONE_MESSAGE, after
from manyturn.diagnosis.trials import ECHOED, FROM_THE_START, GOLDEN, Trial
from manyturn.store.reader import Reader


@dataclass
class Evidence:
    trial: Trial
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By experiment. One that does not apply is absent, and one not yet scored is empty."""
    from_the_start: int = 0
    echoes: int = 0
    golden: bool = False

    def mean(self, experiment: str) -> float | None:
        return fmean(values) if (values := self.values.get(experiment)) else None

    def bisect(self) -> int | str | None:
        """The turn after which one message with everything no longer rescues the conversation.

        Or else the experiment that it takes to know more, or None if there is no such turn.
        """
        cuts = self.trial.cuts
        low, high = 0, len(cuts) - 1
        if not self._recovers(CONCAT) or self._recovers(ONE_MESSAGE) is not False:
            return None
        if self._recovers(AGAIN):  # It fails only now and then, so bisection would follow its luck.
            return None
        while high - low > 1:
            middle = (low + high) // 2
            if (recovers := self._recovers(after(cuts[middle]))) is None:
                return after(cuts[middle])
            low, high = (middle, high) if recovers else (low, middle)
        return cuts[high]

    def _recovers(self, experiment: str) -> bool | None:
        ends = (it.score.value or 0.0 for it in (self.trial.failure, self.trial.baseline))
        mean = self.mean(experiment)
        return None if mean is None else mean >= fmean(ends)


def gather(store: Reader) -> dict[str, Evidence]:
    """By the trial's id."""
    found: dict[str, Evidence] = {}
    for state, (score,) in store.scored_jobs(Purpose.EXPERIMENT):
        name = state.job.case
        if name not in found:
            found[name] = Evidence(msgspec.convert(store.case(name), Trial))
        found[name].values[state.job.setting] += [] if score.value is None else [score.value]
        found[name].from_the_start += score.details.get(FROM_THE_START, 0)
        found[name].echoes += score.details.get(ECHOED, 0)
        found[name].golden |= score.details.get(GOLDEN, False)
    return found
