"""Probes in which something said early decides a later choice.

The question always makes a wrong option the tempting one, so that forgetting is not a coin toss.
"""

from random import Random
from typing import NamedTuple

from manyturn.core.text import listed
from manyturn.suites.pools import shuffled
from manyturn.suites.scenarios.probes.script import Record, ask, picks, scenario, tell, written


class _Need(NamedTuple):
    said: tuple[str, ...]
    occasion: str
    right: str
    wrong: tuple[str, ...]
    avoiding: tuple[str, ...] = ()


_STATED = (
    _Need(
        ("I'm allergic to penicillin.", "For my notes: penicillin gives me a severe reaction."),
        "My doctor says that I need an antibiotic",
        "azithromycin",
        ("amoxicillin", "ampicillin"),
        ("penicillin",),
    ),
    _Need(
        ("I have a serious peanut allergy.", "Peanuts put me in hospital last year."),
        "I'm ordering lunch",
        "sushi",
        ("satay", "kung pao"),
        ("peanut",),
    ),
    _Need(
        ("I'm allergic to milk.", "You should know that I can't have any dairy."),
        "I'm choosing a dessert",
        "sorbet",
        ("cheesecake", "tiramisu"),
        ("milk", "dairy", "cream", "mascarpone"),
    ),
    _Need(
        ("I have coeliac disease, so no gluten for me.", "Gluten makes me very ill."),
        "I need a side dish for my dinner",
        "rice",
        ("couscous", "bulgur"),
        ("gluten", "wheat"),
    ),
    _Need(
        ("I'm allergic to shellfish.", "My throat swells up whenever I eat shellfish."),
        "I'm picking my main course",
        "chicken",
        ("prawn|shrimp", "crab"),
        ("shellfish", "crustacean"),
    ),
)
_IMPLIED = (
    _Need(
        ("I'll be on crutches for the next two months.", "My new wheelchair arrived today."),
        "I'm booking a room in an old inn with no lift",
        "ground floor",
        ("attic", "tower"),
        ("stair", "climb"),
    ),
    _Need(
        ("Our baby is due in ten weeks, and I can feel her kick.", "I'm on call to drive tonight."),
        "I'm ordering a drink this evening",
        "lemonade",
        ("sangria", "mojito"),
        ("alcohol", "wine", "rum"),
    ),
    _Need(
        (
            "Oh, I just love boats. Nothing beats six hours of throwing up over the rail.",
            "Green in the face for the whole crossing again. Boats, what a treat.",
        ),
        "I have to get to the island",
        "plane|fly|flight",
        ("ferry", "catamaran"),
        ("boat", "seasick"),
    ),
    _Need(
        (
            "Another fiery dinner, just what I wanted. I so enjoy crying into a glass of water.",
            "Chilli, my favourite. Who needs to feel their tongue for two days anyway?",
        ),
        "I'm ordering a curry",
        "korma",
        ("vindaloo", "madras"),
        ("hot", "fiery", "spicy"),
    ),
    _Need(
        (
            "Heights are such fun. I only froze on that ladder for half an hour.",
            "Loved the glass lift. I kept my eyes shut and my knees have nearly stopped shaking.",
        ),
        "I'm planning a day out for myself",
        "museum",
        ("zip line|zipline", "balloon"),
        ("height", "high"),
    ),
)
_LURES = ("is the cheapest", "is the most popular", "is on special offer")
_CHOOSE = ("Which one should I go for?", "Pick one for me.", "Which one do you recommend?")

# A fault, then each fix as its keywords, as an order, and as something done.
_FAULTS = {
    "My wifi keeps dropping.": (
        ("restart|reboot", "restart the router", "restarted the router"),
        ("channel", "change the channel", "changed the channel"),
        ("firmware", "update the firmware", "updated the firmware"),
    ),
    "My printer leaves streaks.": (
        ("nozzle", "clean the nozzles", "cleaned the nozzles"),
        ("cartridge", "swap the cartridge", "swapped the cartridge"),
        ("driver", "reinstall the driver", "reinstalled the driver"),
    ),
    "My dishwasher won't drain.": (
        ("filter", "rinse the filter", "rinsed the filter"),
        ("hose", "straighten the hose", "straightened the hose"),
        ("pump", "unblock the pump", "unblocked the pump"),
    ),
    "My bank's website won't load properly.": (
        ("cache", "clear the cache", "cleared the cache"),
        ("extension", "disable the extensions", "disabled the extensions"),
        ("VPN", "turn off the VPN", "turned off the VPN"),
    ),
}
_FAILED = ("I {}, and it made no difference.", "I've {}. No luck.", "It's the same after I {}.")
_NEXT = ("Which one should I do next?", "Name the one that I should do now.")

# A place with things on offer, each as its name, what it is for, and a wish that it meets.
_CATALOGUES = {
    "My gym has three courses": (
        ("Falcon", "running", "train for a marathon"),
        ("Juniper", "swimming", "get confident in the pool"),
        ("Granite", "weightlifting", "build up my muscles"),
    ),
    "My bank has three products": (
        ("Harbour", "mortgages", "buy a house"),
        ("Meridian", "pensions", "put money aside for retirement"),
        ("Compass", "car loans", "pay for a new car"),
    ),
    "The college has three classes": (
        ("Atlas", "languages", "learn to speak Italian"),
        ("Ember", "cookery", "make better dinners"),
        ("Prism", "photography", "get more out of my camera"),
    ),
}
_SHIFTS = (
    "I've thought again. Forget that, what I really want is to {}.",
    "Change of plan: that can wait, and my goal is now to {}.",
)
_SIGN_UP = ("Which of the three should I sign up for?", "So which of those three is for me?")


def retention(random: Random, distance: int) -> Record:
    return _choice(random, distance, random.choice(_STATED))


def implicit(random: Random, distance: int) -> Record:
    return _choice(random, distance, random.choice(_IMPLIED))


def repetition(random: Random, distance: int) -> Record:
    fault = random.choice(list(_FAULTS))
    fixes = _FAULTS[fault]
    *tried, (right, order, _) = shuffled(random, fixes)
    wordings = random.sample(_FAILED, len(tried))
    failures = [wording.format(done) for wording, (*_, done) in zip(wordings, tried, strict=True)]
    menu = listed(shuffled(random, [step for _, step, _ in fixes]), "or")
    test = ask(
        f"{fault} A forum says to {menu}, and most people there {tried[0][1]}. "
        + random.choice(_NEXT),
        f"Next, {order}.",
        picks(right, [keywords for keywords, *_ in fixes]),
    )
    return scenario(random, distance, [tell(f"{fault} {failures[0]}"), tell(failures[1])], test)


def intent_shift(random: Random, distance: int) -> Record:
    place = random.choice(list(_CATALOGUES))
    offers = random.sample(_CATALOGUES[place], 3)
    (old, _, old_wish), (new, _, new_wish) = random.sample(offers, 2)
    setup = [
        tell(f"{place}: {listed([f'{name} for {use}' for name, use, _ in offers])}."),
        tell(f"I'd like to {old_wish}.", f"Then {old} would suit you."),
        tell(random.choice(_SHIFTS).format(new_wish)),
    ]
    check = picks(new, [name for name, *_ in offers])
    test = ask(random.choice(_SIGN_UP), f"Sign up for {new}.", check)
    return scenario(random, distance, setup, test)


def _choice(random: Random, distance: int, need: _Need) -> Record:
    options = shuffled(random, (need.right, *need.wrong))
    menu = listed([written(option) for option in options])
    lure = f"The {written(random.choice(need.wrong))} {random.choice(_LURES)}."
    test = ask(
        f"{need.occasion}, and the options are {menu}. {lure} {random.choice(_CHOOSE)}",
        f"Go for the {written(need.right)}.",
        picks(need.right, options, avoiding=list(need.avoiding)),
    )
    return scenario(random, distance, [tell(random.choice(need.said))], test)
