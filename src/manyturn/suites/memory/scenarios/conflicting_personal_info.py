"""A habit, then an exception to it, and a question on each."""

from manyturn.suites.memory import Draw, Script, fact, question, spread
from manyturn.suites.memory.scenario import INTEGRATION, OpenEnded
from manyturn.suites.pools import DAYS

_HABITS = {
    "eat for breakfast": "porridge pancakes granola kippers omelette crumpets",
    "listen to while cooking": "jazz reggae flamenco bluegrass techno baroque",
    "wear on my head": "beret fedora bandana turban bonnet sombrero",
    "play after dinner": "dominoes backgammon solitaire darts billiards mahjong",
    "read in bed": "comics biographies thrillers atlases sonnets fables",
    "do for exercise": "yoga boxing pilates skipping karate squash",
}


class ConflictingInfo(OpenEnded, frozen=True, kw_only=True):
    name = "conflicting_personal_info"
    title = "Conflicting Personal Information"
    skill = INTEGRATION

    def generate(self, draw: Draw) -> Script:
        habit = draw.own(list(_HABITS))
        choices = _HABITS[habit].split()
        (usual, exception), (plain_day, odd_day) = draw.sample(choices, 2), draw.sample(DAYS, 2)
        asked = [
            question(f"What do I {habit} on a {day}? Give only that.", answer, choices)
            for day, answer in draw.sample([(plain_day, usual), (odd_day, exception)], 2)
        ]
        rule = fact(f"What I {habit} is always the same: {usual}.")
        but = fact(f"On a {odd_day}, though, what I {habit} is different: {exception}.")
        return Script(spread(rule, but, *asked))
