"""A suite in plain words, from which reports build their opening sentences."""

from msgspec import Struct, field


class Description(Struct, frozen=True, kw_only=True):
    """What a suite tests, for a reader who has never seen it."""

    tests: str = ""
    """A sentence or two on what the suite asks of an agent."""
    scoring: str = ""
    """A sentence on what a score means."""
    settings: dict[str, str] = field(default_factory=dict)
    """For each setting, words that complete "It scores 80% …", such as "when it gets one message".

    The key `padded@{}` stands for `padded@2k` and its like, and its `{}` in the words for `2k`.
    """
    tasks: dict[str, str] = field(default_factory=dict)
    """For each task, a few words on what it asks."""
    case: str = "case"
    """What one case is called. The plural adds an s."""
    related: str = "related cases"
    """What the cases of one cluster are, such as "variants of one scenario"."""
    turn: str = "turn"
    """What a score's `turn` counts, if not every turn of the conversation."""
    paper: str = ""
    """The paper that its `paper` tables follow."""

    @classmethod
    def of(cls, given: object) -> "Description":
        """A suite's `description`, which may also be just the text for `tests`."""
        return (
            given if isinstance(given, cls) else cls(tests=given if isinstance(given, str) else "")
        )

    def setting(self, name: str) -> str:
        """The words for a setting. One such as `a+b` has the words of both."""
        parts = [self._words_for(part) for part in name.split("+")]
        return self._words_for(name) or (
            ", and then ".join(parts) if all(parts) else f"in the setting {name}"
        )

    def task(self, name: str) -> str:
        return self.tasks.get(name, "")

    def _words_for(self, setting: str) -> str:
        family, _, amount = setting.partition("@")
        of_family = self.settings.get(f"{family}@{{}}", "") if amount else ""
        return self.settings.get(setting) or of_family.replace("{}", amount)
