"""`Hearing`: the `CheckContext` of one memory test, as its scenario's `check` takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.transcript import Turn
from manyturn.graders import judge
from manyturn.graders.checks.base import JUDGED, CheckContext, JudgeBrief, Unsure, settle

_RUBRIC = judge.Rubric(
    "The reply answers a memory test. Score 1 if it commits to what was expected, in any wording, "
    "with any numbers right. Score 0 if it gives something else, gives up, only repeats the "
    "question, or offers several answers and settles on none.",
    low=0,
    high=1,
)


@dataclass(frozen=True)
class Hearing:
    questions: Sequence[Turn]
    """The test's own questions, with the replies to them."""
    conversation: Sequence[Turn]
    """Every turn from its first line to its end, with other tests' turns and filler."""
    cut_short: bool
    """The agent overflowed before the test was over."""
    paper: bool
    """The run asks for the paper's rules."""
    ask: Ask

    @property
    def reply(self) -> str:
        """To the last question."""
        return self.questions[-1].reply

    def without_echo(self, turn: Turn) -> str:
        """Its reply, less any of the test's statements that it only repeats word for word."""
        reply = turn.reply
        for told in self.conversation:
            if told.case == turn.case and told.kind == "fact":
                reply = reply.replace(told.user, "")
        return reply

    async def refer(self, turn: Turn, expected: str, ruling: Verdict) -> Verdict:
        """For a reply that rules cannot settle. The ruling stands unless the run has a judge."""
        brief = JudgeBrief(_RUBRIC, {"Question": turn.user, "Expected": expected}, turn.reply)
        return await settle(
            Unsure(expected, ruling, brief), CheckContext(turns=[turn], ask=self.ask)
        )

    def mean(self, verdicts: Sequence[Verdict], due: int) -> Verdict:
        """Questions that an overflow left unasked count 0."""
        unasked = max(0, due - len(verdicts))
        if unasked and not self.cut_short:
            return Verdict(None, f"The test asks {due} questions, and {len(verdicts)} had a reply.")
        return combine([*verdicts, *[Verdict(0.0, "Not reached.")] * unasked])


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """Their mean, which is unscored if any of them is."""
    for verdict in verdicts:
        if verdict.value is None or len(verdicts) == 1:
            return verdict
    reason = " ".join(f"({n}) {it.reason}" for n, it in enumerate(verdicts, 1))
    flags = tuple({flag for verdict in verdicts for flag in verdict.flags})
    judged = {JUDGED: True} if any(JUDGED in verdict.details for verdict in verdicts) else {}
    return Verdict(fmean(verdict.value or 0.0 for verdict in verdicts), reason, flags, judged)
