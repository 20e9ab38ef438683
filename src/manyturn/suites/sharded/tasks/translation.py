"""A German document put into English, two sentences at a time."""

from collections.abc import Sequence
from typing import ClassVar

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.graders.bleu import bleu, require_bleu
from manyturn.suites.sharded.task import Grading, Task, Text


class Translation(Task, frozen=True, kw_only=True):
    document_de: Text
    document_en: Text

    name = "translation"
    reference = "document_en"
    ordered = True
    prompts: ClassVar = {
        "system": "You translate German into English. Reply with the translation alone.",
        "full": "Translate this document:\n\n$document_de",
        "concat": "This document comes in parts. Translate it as one text, without the parts' "
        "headings:\n\n$shards",
        "first": "Translate this document:\n\n$shards",
        "next": "The document goes on. Translate all of it so far, from its start:\n\n$shards",
    }

    def obstacle(self, grading: Grading) -> None:
        require_bleu()

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        return await bleu(answer, [self.document_en], grading.rules)

    def join(self, texts: Sequence[str]) -> str:
        return self.numbered(texts)
