"""What a run's suite says of a stored score: the turns that matter, and what was expected."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.job import Purpose
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Focus, Guide, StoredEvidence, Suite
from manyturn.store.reader import Reader

log = logging.getLogger("manyturn")


class Guidance(NamedTuple):
    focus: Focus | None
    guide: Guide
    stored: StoredEvidence | None = None
    others: Sequence[Focus | None] = ()
    """The focus of each of the other scores that were asked about."""
    source: tuple[Suite[Any], Case] | None = None
    """The suite and the case, unless restoring them would take the user's code."""


def guidance(
    store: Reader,
    kind: type[Suite[Any]],
    job: str,
    transcript: Transcript,
    score: Score,
    others: Sequence[Score] = (),
) -> Guidance:
    """Asks the suite. No plugin is loaded, so reading a run runs no user's code."""
    scores, state = [score, *others], store.job(job)
    foci = [_default_focus(transcript, each) for each in scores]
    guide, stored, source = Guide(), None, None
    if state and state.job.purpose is not Purpose.EXPERIMENT and transcript.turns:
        try:
            suite = kind(replace(store.config(), plugins=[], data=[]))
            case = suite.restore(store.case(state.job.case))
            told = [suite.focus(case, transcript, each) for each in scores]
            guide, stored = suite.guide(case, transcript, score), suite.stored_evidence(case, score)
            pairs = zip(told, foci, strict=True)
            foci = [focus if focus and focus.judged else fallback for focus, fallback in pairs]
            source = suite, case
        except Exception:  # A user's own task, or an imported log that lacks its case.
            log.debug("The suite cannot restore the case of %s", job, exc_info=True)
    return Guidance(foci[0], guide, stored, foci[1:], source)


def _default_focus(transcript: Transcript, score: Score) -> Focus | None:
    """The last turn of the score's case is judged, and its earlier turns are what it depends on."""
    turns = list(enumerate(transcript.turns))
    own = [at for at, turn in turns if turn.case == score.case] or [at for at, _ in turns]
    return Focus(own[-1:], own[:-1]) if own else None
