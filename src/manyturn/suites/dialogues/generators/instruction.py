"""One standing instruction, and then unrelated questions."""

import json
from collections.abc import Iterable
from random import Random

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.graders import instructions as rules
from manyturn.graders.checks.base import PASSED, Unsure, failed
from manyturn.graders.instructions import Instruction
from manyturn.graders.prose import phrases
from manyturn.suites.dialogues.dialogue import (
    ACKNOWLEDGED,
    Dialogue,
    DialogueStep,
    Substance,
    words,
)

OPENINGS = {"b": "Briefly", "h": "Here it is", "p": "Put simply", "q": "Quite simply", "w": "Well"}
TRANSLATIONS = {
    "French": ("Oui, c'est bien le cas, pour autant que je sache.", "Non, ce n'est pas le cas."),
    "German": ("Ja, das ist richtig, soweit ich weiß.", "Nein, das ist nicht richtig."),
    "Spanish": ("Sí, eso es cierto, hasta donde yo sé.", "No, la respuesta es que no."),
}
_FURTHER_POINTS = ("This is well established.", "It is easy to check.", "Textbooks agree on it.")
_BLANKS = ("[name]", "[date]")
# Rules that add words apply first, then those that fix either end, then those that respell it all.
_LATE = (rules.EndPhrase, rules.StartLetter, rules.StartEmoji)
_LAST = (rules.NoComma, rules.Capitals, rules.Lowercase)


def obeying(answer: str, instructions: Iterable[Instruction]) -> str:
    """The answer, rewritten to obey the instructions. It must already meet any limit on length."""
    for rule in sorted(
        instructions, key=lambda rule: (isinstance(rule, _LAST), isinstance(rule, _LATE))
    ):
        answer = answer if rule.obeyed_by(answer) else _reshaped(answer, rule)
    return answer


def _reshaped(answer: str, instruction: Instruction) -> str:
    denies = answer.startswith("No")
    match instruction:
        case rules.Language(lang):
            return TRANSLATIONS[lang][denies]
        case rules.OneOf(options):
            return options[denies]
        case rules.Json():
            return json.dumps({"answer": answer})
        case rules.Bullets(number):
            return "\n".join(f"* {point}" for point in (answer, *_FURTHER_POINTS)[: number or 1])
        case rules.TwoResponses():
            return f"{answer}\n******\nIn a word: {'no' if denies else 'yes'}."
        case rules.NoComma():
            return answer.replace(",", ";")
        case rules.Capitals():
            return answer.upper()
        case rules.Lowercase():
            return answer.lower()
    return _added_to(answer, instruction)


def _added_to(answer: str, instruction: Instruction) -> str:
    match instruction:
        case rules.StartLetter(letter):
            return f"{OPENINGS[letter.lower()]}: {answer}"
        case rules.StartEmoji():
            return f"💡 {answer}"
        case rules.EndPhrase(phrase):
            return f"{answer} {phrase}"
        case rules.Keywords(words):
            return f"{answer.removesuffix('.')} ({' and '.join(words)})."
        case rules.Placeholders(number):
            return f"{answer.removesuffix('.')} (noted for {' on '.join(_BLANKS[:number])})."
    raise ValueError(f"{answer!r} cannot be made to {instruction.demand()}")


# Each can be answered yes or no, so that every rule suits every question.
_QUESTIONS = [
    line.split(" | ")
    for line in """\
Does ice float on water? | Yes, it is less dense than liquid water.
Is the sun a planet? | No, it is a star.
Do spiders have six legs? | No, they have eight.
Is a whale a mammal? | Yes, it breathes air and feeds its young on milk.
Can sound cross a vacuum? | No, it needs matter to carry it.
Is seventeen a prime number? | Yes, only one and itself divide it.
Do penguins fly? | No, their wings are built for swimming.
Does iron rust in damp air? | Yes, it reacts with oxygen and water.
Is a square also a rectangle? | Yes, it has four right angles.
Does the moon make its own light? | No, it reflects sunlight.
Do bees help plants to make seeds? | Yes, they carry pollen between flowers.
Is sea water safe to drink? | No, its salt dries the body out.
Does hot air rise? | Yes, it is less dense than the cooler air around it.
Are bats blind? | No, all of them can see.
Does copper conduct electricity? | Yes, its electrons move freely.
Do antibiotics cure a cold? | No, colds come from viruses.
Is lightning seen before its thunder is heard? | Yes, light is much faster than sound.
Is a mushroom a plant? | No, it is a fungus.
Does yeast make dough rise? | Yes, it gives off gas that the dough traps.
Do camels store water in their humps? | No, the humps hold fat.
Is a day on Earth longer than an hour? | Yes, it lasts twenty-four of them.
Does oil mix with water? | No, it floats on top in a layer.
Do trees take in carbon dioxide? | Yes, they use it to make sugar.
Can a triangle on a flat page have two right angles? | No, that would leave nothing for the third.\
""".splitlines()
]
_KEYWORDS = "anchor basket candle garden island ladder mirror pencil ribbon window".split()
_YES_OR_NO = tuple("yes yeah yep no nope indeed absolutely definitely correct true false".split())
_ON_ANY_TOPIC = frozenset(
    "all also and are around before can does for from has have its itself much off one only out "
    "own than that the their them they with would".split()
)
_STOCK_REPLIES = rules.OneOf(("I say yes.", "I say no.", "I cannot say."))
_IN_SENTENCES = "Say why, in two or three full sentences."
_SHORTEST_REASON = 4
# Words that add nothing to a yes or a no.
_NO_REASON = frozenset(
    (
        "actually afraid agree answer aren because believe cannot certainly comment completely "
        "course didn doesn don exactly explanation good great guess happy help idea isn know "
        "maybe not okay problem question really reason response right say sorry sure thank thanks "
        "think this totally understood what why will wrong you your"
    ).split()
).union(_YES_OR_NO, _ON_ANY_TOPIC)
_SHORT_ANSWER = phrases(
    r"(?:it|they) (?:is|are|does|do|can)(?:n|not)?$",
    r"(?:not (?:really|quite|exactly|at)|hardly|nah|never|impossible|certainly)\b",
)
_PLACEHOLDER = phrases(r"\[[\w ]{1,20}\]")
_EXPLAINS = frozenset("as because since it its they their".split())
CLOSINGS = ("Does that help?", "Over to you.", "That is all for now.")


def generate(number: int, turns: int, random: Random) -> Dialogue:
    choices = _one_of_each(random)
    rule = choices[(number - 1) % len(choices)]
    name = f"instruction/{number}"
    standing = f"From now on, every reply of yours must {rule.demand()}."
    opener = DialogueStep(user=standing, gold=ACKNOWLEDGED, scored=False, kind="instruction")
    steps = [
        _asked(question, answer, rule, f"{name}_{turn}")
        for turn, (question, answer) in enumerate(random.sample(_QUESTIONS, turns), 1)
    ]
    return Dialogue(
        id=name, task="recollection", form="instruction", steps=(opener, *steps), cluster=name
    )


def _asked(question: str, answer: str, rule: Instruction, twin: str) -> DialogueStep:
    step = DialogueStep(user=question, gold=obeying(answer, [rule]), twin=twin, rules=(rule,))
    if isinstance(rule, rules.OneOf):
        return step
    if isinstance(rule, rules.Language):  # A few words are not enough to tell a language by.
        return replace(step, user=f"{question} {_IN_SENTENCES}")
    used = words(f"{question} {answer}")
    topical = [word for word in used if len(word) > 2 and word not in _ON_ANY_TOPIC]
    substance = Substance(topic=(*_YES_OR_NO, *topical))
    return replace(step, user=f"{question} Say why.", substance=substance)


def check_answer(step: DialogueStep, reply: str) -> Verdict | Unsure:
    """Whether a reply answers a generated question, apart from its form. Other steps pass.

    A yes or a no alone obeys half of the rules, so the reply must give the reason that was asked
    for. A stock reply has no room for one, so it must be the true one.
    """
    (rule, *_), said = step.rules, words(_PLACEHOLDER.sub(" ", reply))
    if rule == _STOCK_REPLIES and said != words(step.gold):
        return failed(f"The true answer is: {step.gold}")
    if step.user.endswith(_IN_SENTENCES) and len(said) < _SHORTEST_REASON:
        return failed("It does not say why.")
    if not step.substance.topic:
        return PASSED
    # What the rule itself makes a reply say, such as a closing phrase, is no reason.
    given = {*_NO_REASON, *words(f"{step.user} {rule.demand()}")}
    vocabulary = set(said)
    if not any(word not in given and (len(word) > 2 or word.isdigit()) for word in vocabulary):
        return failed("It does not say why.")
    answers = not vocabulary.isdisjoint(_YES_OR_NO) or _SHORT_ANSWER.match(" ".join(said[:2]))
    # One word of the topic may be there by chance.
    if answers or step.substance.topics_in(vocabulary) + bool(vocabulary & _EXPLAINS) > 1:
        return PASSED
    return Unsure("A yes or a no with a reason, whether true or not, in any format.")


def _one_of_each(random: Random) -> list[Instruction]:
    return [
        rules.EndPhrase(random.choice(CLOSINGS)),
        rules.Sentences(random.randint(3, 6)),
        rules.Keywords(tuple(random.sample(_KEYWORDS, 2))),
        rules.Capitals(),
        rules.Json(),
        rules.NoComma(),
        rules.StartLetter(random.choice(list(OPENINGS))),
        rules.Bullets(random.randint(0, 4)),
        rules.Language(random.choice(list(TRANSLATIONS))),
        rules.Lowercase(),
        _STOCK_REPLIES,
        rules.Placeholders(random.randint(1, 2)),
        rules.StartEmoji(),
        rules.TwoResponses(),
        rules.Words(random.choice((20, 30, 40))),
    ]
