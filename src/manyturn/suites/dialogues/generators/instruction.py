"""One standing instruction, and then unrelated questions."""

from random import Random

from msgspec.structs import replace

from manyturn.graders import instructions as rules
from manyturn.graders.instructions import Instruction
from manyturn.suites.dialogues.dialogue import ACKNOWLEDGED, Dialogue, Step
from manyturn.suites.dialogues.generators.obeying import OPENINGS, TRANSLATIONS, obeying
from manyturn.suites.dialogues.substance import Substance, words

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
CLOSINGS = ("Does that help?", "Over to you.", "That is all for now.")


def generate(number: int, turns: int, random: Random) -> Dialogue:
    choices = _one_of_each(random)
    rule = choices[(number - 1) % len(choices)]
    name = f"instruction/{number}"
    standing = f"From now on, every reply of yours must {rule.demand()}."
    opener = Step(user=standing, gold=ACKNOWLEDGED, scored=False, kind="instruction")
    steps = [
        _asked(question, answer, rule, f"{name}_{turn}")
        for turn, (question, answer) in enumerate(random.sample(_QUESTIONS, turns), 1)
    ]
    return Dialogue(
        id=name, task="recollection", form="instruction", steps=(opener, *steps), cluster=name
    )


def _asked(question: str, answer: str, rule: Instruction, twin: str) -> Step:
    step = Step(user=question, gold=obeying(answer, [rule]), twin=twin, rules=(rule,))
    if isinstance(rule, rules.OneOf):
        return step
    if isinstance(rule, rules.Language):  # A few words are not enough to tell a language by.
        return replace(step, user=f"{question} Say why, in two or three full sentences.")
    telling = [
        it for it in words(f"{question} {answer}") if len(it) > 2 and it not in _ON_ANY_TOPIC
    ]
    substance = Substance(topic=(*_YES_OR_NO, *telling))
    return replace(step, user=f"{question} Say why.", substance=substance)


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
        rules.OneOf(("I say yes.", "I say no.", "I cannot say.")),
        rules.Placeholders(random.randint(1, 2)),
        rules.StartEmoji(),
        rules.TwoResponses(),
        rules.Words(random.choice((20, 30, 40))),
    ]
