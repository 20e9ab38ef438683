"""Plays a case in any setting, and builds the messages that the agent is sent."""

from collections.abc import Mapping, Sequence
from random import Random

from manyturn.core.config import fill
from manyturn.core.transcript import Kind
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import failure_of
from manyturn.suites.sharded import settings
from manyturn.suites.sharded.scoring import SOLVED, TURN_CAP, Grader, ShardNotes
from manyturn.suites.sharded.task import Shard, Task
from manyturn.suites.sharded.user import Portion, User, Utterance

PROMPTS = {
    "snowball": "To repeat what I have said so far:\n$earlier\n\nAnd also:\n$latest",
    "recap": "Here is everything again in one place. Please give your final answer.\n\n$everything",
}


class ShardedPlayer:
    def __init__(self, case: Task, chat: Chat, grader: Grader) -> None:
        self._case, self._chat, self._grader = case, chat, grader
        self._prompts, self._options = grader.grading.prompts, grader.grading.options
        self._told: list[str] = []
        self._untold = list(map(self._portion, settings.portions(case, chat.setting)))

    async def play(self) -> str | None:
        """Holds the conversation, and returns why it stopped."""
        setting = self._chat.setting
        needed = system_holds_task(self._case, self._prompts)
        await self._chat.instruct(task_prompt(self._case, "system", self._prompts), needed=needed)
        if settings.is_one_message(setting):
            await self._chat.say(self._one_message(setting))
            return None
        stop = await self._reveal()
        if setting != "recap":
            return stop
        await self._chat.say(fill(self._prompts, "recap", {"everything": self._everything()}))
        return "recapped"

    async def _reveal(self) -> str:
        chat = self._chat
        user = User(self._case, chat, self._grader.grading)
        # By default the user may take as many turns that reveal nothing as there are shards.
        for turns_left in range(self._options.max_turns or 2 * len(self._untold), 0, -1):
            said = await user.speak(self._untold, must_reveal=turns_left <= len(self._untold))
            kind: Kind = "question" if not self._told else "fact" if said.portion else "filler"
            notes = ShardNotes(said.portion.ids if said.portion else [], said.how)
            reply = await chat.say(self._message(said), kind=kind, notes=notes)
            if said.portion:
                self._untold.remove(said.portion)
                self._told.append(said.text)
            if not self._untold:
                return "all-revealed"
            may_end = not (self._case.final_only or self._case.guessable)
            if may_end and not failure_of(chat.turns[-1]) and await self._solved(reply.text):
                return SOLVED
        return TURN_CAP

    async def _solved(self, reply: str) -> bool:
        async def judge() -> bool:
            return (await self._grader.assess(self._case, reply, self._chat.ask)).solved

        return await self._chat.decide(["solved", reply], judge, bool)

    def _message(self, said: Utterance) -> str:
        text, frame = said.text, "next" if self._told else "first"
        if said.portion and frame in self._case.prompts:
            text = task_prompt(self._case, frame, self._prompts, text)
        if self._chat.setting == "snowball" and self._told:
            values = {"earlier": self._case.join(self._told), "latest": text}
            return fill(self._prompts, "snowball", values)
        return text

    def _one_message(self, setting: str) -> str:
        return one_message(self._case, setting, self._prompts, self._chat.random)

    def _everything(self) -> str:
        if self._options.recap != "said":
            return self._one_message(self._options.recap)
        # A conversation that was solved early leaves shards untold.
        return self._case.join([*self._told, *(portion.text for portion in self._untold)])

    def _portion(self, shards: Sequence[Shard]) -> Portion:
        texts = [self._case.shard_text(shard) for shard in shards]
        text = self._case.join(texts) if len(texts) > 1 else texts[0]
        return Portion([shard.id for shard in shards], text)


def one_message(case: Task, setting: str, prompts: Mapping[str, str], random: Random) -> str:
    goal, *facts = map(case.shard_text, case.shards)
    if setting == "shuffle-concat":
        random.shuffle(facts)
    name = "full" if setting == "full" else "concat"
    return task_prompt(case, name, prompts, case.join([goal, *facts]))


def system_holds_task(case: Task, prompts: Mapping[str, str]) -> bool:
    """Whether the system prompt is filled from the case, as with a database schema."""
    return task_prompt(case, "system", prompts) != prompts[f"{case.task}.system"].strip()


def check_prompts(case: Task, prompts: Mapping[str, str]) -> None:
    """Raises `InputError` for a placeholder with no value, before any call is paid for."""
    for name in case.prompts.keys() & {"system", "full", "concat", "first", "next"}:
        task_prompt(case, name, prompts)


def task_prompt(case: Task, name: str, prompts: Mapping[str, str], shards: str = "") -> str:
    return fill(prompts, f"{case.task}.{name}", {**case.values(), "shards": shards})
