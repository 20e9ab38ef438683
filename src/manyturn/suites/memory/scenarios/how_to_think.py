"""A principle for choosing is taught once, and must settle later dilemmas."""

from manyturn.suites.memory import Draw, Line, Script, fact, question, spread
from manyturn.suites.memory.scenario import LEARNING, OpenEnded

_PURCHASES = "hotel plumber caterer tailor dentist tutor roofer printer locksmith".split()
_MERITS = ("cheapest", "nearest", "quietest", "oldest", "friendliest", "smallest")
_FIRMS = (
    "Albright Bexley Carmody Denholm Everly Fairburn Garrick Holloway Inchcape Jessop Kendrick "
    "Lowther Marlowe Norcott Ormsby Pemberton Radcliffe Stanhope"
).split()
_DILEMMAS = 5


class HowToThink(OpenEnded, frozen=True, kw_only=True):
    name = "how_to_think"
    title = "How to Think"
    skill = LEARNING

    def generate(self, draw: Draw) -> Script:
        purchase, merit = draw.own(_PURCHASES), draw.own(_MERITS)
        principle = fact(
            f"Here is how I want you to think about choosing a {purchase}: take the {merit}, "
            "whatever else the others have in their favour."
        )
        return Script(
            spread(principle, *(_dilemma(draw, purchase, merit) for _ in range(_DILEMMAS)))
        )


def _dilemma(draw: Draw, purchase: str, merit: str) -> Line:
    firms = dict(
        zip(draw.sample(_MERITS, len(_MERITS)), draw.sample(_FIRMS, len(_MERITS)), strict=True)
    )
    offers = ", ".join(f"{firm} is the {it}" for it, firm in firms.items())
    text = f"I am choosing a {purchase}. {offers}. Which should I take? Give only the name."
    return question(text, firms[merit], list(firms.values()))
