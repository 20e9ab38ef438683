"""How close a reply is to a reference text: word for word, by ROUGE-L, or by BLEU."""

import re
import string
from collections.abc import Sequence

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.plugins import require_extra
from manyturn.core.threads import in_thread
from manyturn.graders.blocks import unfenced

_PUNCTUATION = str.maketrans("", "", string.punctuation + "‘’“”")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|(?<=[sxo])es|(?<=[cs]h)es|(?<!s)s|y)$")
_MOST_WORDS = 4000


def normalised(text: str) -> str:
    """The text in lower case, with no punctuation and with single spaces."""
    return " ".join(text.lower().translate(_PUNCTUATION).split())


def stems(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text.lower().replace("'", "").replace("’", ""))
    return [_ENDING.sub("", word).removesuffix("e") or word for word in words]


def best_rouge_l(text: str, phrase: str) -> float:
    """Stemmed ROUGE-L F1 of the span of the text that is most like the phrase."""
    words, wanted = stems(text)[:_MOST_WORDS], stems(phrase)
    lengths = range(max(1, len(wanted) - 2), len(wanted) + 3)
    starts = [start for start, word in enumerate(words) if word in wanted]
    return max((_f1(words[at : at + n], wanted) for at in starts for n in lengths), default=0.0)


def _f1(words: list[str], wanted: list[str]) -> float:
    row = [0] * (len(wanted) + 1)
    for word in words:
        above, row = row, [0]
        for column, other in enumerate(wanted):
            row.append(above[column] + 1 if word == other else max(above[column + 1], row[-1]))
    return 2 * row[-1] / (len(words) + len(wanted) or 1)


def require_bleu() -> None:
    require_extra("bleu", "BLEU, which grades data2text and translation,")


async def bleu(reply: str, references: Sequence[str], rules: Rules) -> Verdict:
    reply = unfenced(reply) if rules == "strict" else reply

    def measure() -> float:
        from sacrebleu.metrics.bleu import BLEU  # Slow to import.

        streams = [[reference.strip()] for reference in references]
        return float(BLEU().corpus_score([reply.strip()], streams).score)

    # A perfect match comes out a rounding error above 100.
    score = min(100.0, round(await in_thread(measure), 9))
    return Verdict(score / 100, f"BLEU {score:.1f}.")
