"""Short documents whose label is right by construction, and is never named in them."""

from random import Random

from manyturn.suites.dialogues.dialogue import ACKNOWLEDGED, Dialogue, DialogueStep
from manyturn.suites.pools import CITIES, PEOPLE

_SUBJECTS = {
    "ethics": "moral duty; whether lying is ever right; virtue and vice; moral dilemmas; "
    "blame and forgiveness; what we owe to strangers",
    "sports": "the cup final; penalty kicks; marathon training; the tennis rankings; "
    "the relay team; the referee's red card",
    "music": "the string quartet; jazz chords; the choir's rehearsal; guitar solos; "
    "the new symphony; melody and rhythm",
    "art": "oil painting; marble sculpture; the portrait gallery; watercolour brushwork; "
    "charcoal sketches; abstract canvases",
    "science": "particle physics; chemical reactions; the laboratory experiment; distant galaxies; "
    "the speed of light; testing a hypothesis",
    "literature": "the new novel; sonnets; unreliable narrators; short stories; "
    "metaphor in poems; the novelist's prose",
    "economics": "inflation; interest rates; supply and demand; unemployment figures; "
    "the central bank; trade deficits",
    "medicine": "heart surgery; antibiotic doses; the patient's diagnosis; vaccines; "
    "treating diabetes; the hospital ward",
    "food": "sourdough bread; a curry recipe; roasted vegetables; the dessert menu; "
    "fresh pasta; simmering a sauce",
    "technology": "software updates; faster microchips; cloud servers; smartphone apps; "
    "wireless networks; warehouse robots",
    "history": "the Roman Empire; medieval kings; the French Revolution; the Bronze Age; "
    "ancient dynasties; the fall of Constantinople",
    "travel": "cheap flights; hotel bookings; tourist visas; packing a suitcase; "
    "sightseeing tours; backpacking routes",
    "education": "the school curriculum; homework; class sizes; teacher training; "
    "final exams; lesson plans",
}
_FRAMES = (
    "{person} gave a talk in {city} last week. It began with {0} and moved on to {1}. "
    "Most of the questions afterwards were about {2}.",
    "This month's newsletter from {city} leads with {0}. Inside, {person} writes about {1}, "
    "and the back page is given over to {2}.",
    "A club in {city} met on Tuesday to discuss {0}. {person} would rather have talked about {1}. "
    "They agreed to take up {2} next time.",
    "In the latest episode, {person} calls in from {city} with thoughts on {0} and {1}. "
    "The show closes with a listener's letter about {2}.",
)

LABELS = tuple(_SUBJECTS)


def document(label: str, random: Random) -> str:
    subjects = random.sample(_SUBJECTS[label].split("; "), 3)
    people = {"person": random.choice(PEOPLE), "city": random.choice(CITIES)}
    return random.choice(_FRAMES).format(*subjects, **people)


def generate(number: int, turns: int, random: Random) -> Dialogue:
    name = f"classification/{number}"
    task = (
        f"Each of my next messages is a document. Classify it as one of: {', '.join(LABELS)}. "
        "Give the label and nothing else."
    )
    opener = DialogueStep(user=task, gold=ACKNOWLEDGED, scored=False, kind="instruction")
    steps = [
        DialogueStep(user=document(label, random), gold=label, twin=f"{name}#{turn}")
        for turn, label in enumerate(random.choices(LABELS, k=turns), 1)
    ]
    return Dialogue(
        id=name,
        task="recollection",
        form="classification",
        steps=(opener, *steps),
        cluster=name,
        labels=LABELS,
    )
