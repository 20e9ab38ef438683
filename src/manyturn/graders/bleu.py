"""BLEU, as sacreBLEU computes it by default."""

from collections.abc import Sequence

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.plugins import require_extra
from manyturn.core.threads import in_thread
from manyturn.graders.blocks import unfenced


def require_bleu() -> None:
    require_extra("bleu", "BLEU, which grades data2text and translation,")


async def bleu(reply: str, references: Sequence[str], rules: Rules) -> Verdict:
    reply = unfenced(reply) if rules == "strict" else reply

    def measure() -> float:
        from sacrebleu.metrics.bleu import BLEU  # Slow to import.

        return float(
            BLEU().corpus_score([reply.strip()], [[it.strip()] for it in references]).score
        )

    # A perfect match comes out a rounding error above 100.
    score = min(100.0, round(await in_thread(measure), 9))
    return Verdict(score / 100, f"BLEU {score:.1f}.")
