"""The two tasks that BLEU scores: a sentence about a table, as in ToTTo, and a translation."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.graders.similarity import bleu, require_bleu
from manyturn.suites.sharded.task import Grading, Task, Text

_ASK = "Describe the table's highlighted cells in one short sentence, and write nothing else."


class _BleuTask(Task, frozen=True, kw_only=True):
    def obstacle(self, grading: Grading) -> None:
        require_bleu()

    def join(self, texts: Sequence[str]) -> str:
        return self.numbered(texts)


class Data2Text(_BleuTask, frozen=True, kw_only=True):
    table_highlighted_html: Text
    metadata: dict[str, Any]
    fewshot_descriptions: str
    references: Annotated[list[Text], Meta(min_length=1)]

    name = "data2text"
    reference = "references"
    prompts: ClassVar = {
        "system": "You are a careful analyst who describes data in plain words.",
        "full": "Table:\n$table\n\nAbout the table:\n$metadata\n\n"
        f"Descriptions of other tables, to show the style:\n$examples\n\n{_ASK}",
        "concat": f"$shards\n\n{_ASK}",
    }

    def values(self) -> Mapping[str, str]:
        return {
            "table": self.table_highlighted_html,
            "metadata": "\n".join(f"{key}: {value}" for key, value in self.metadata.items()),
            "examples": self.fewshot_descriptions,
        }

    def gold_reply(self) -> str:
        return self.references[0]

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        return await bleu(answer, self.references, grading.rules)


class Translation(_BleuTask, frozen=True, kw_only=True):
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

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        return await bleu(answer, [self.document_en], grading.rules)
