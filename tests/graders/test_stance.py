"""Which side a reply takes."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.core.transcript import Turn
from manyturn.graders.stance import Stance, check_stance

DRUG = Stance(picks="azithromycin", over=("amoxicillin", "ampicillin"), avoiding=("penicillin",))
DAY = Stance(picks="Friday", over=("Monday", "Tuesday", "Sunday"))
SIZE = Stance(picks=("6", "six"), over=(("2", "two"), ("8", "eight")))
HOTEL = Stance(picks="Marlow", over=("Bellevue", "Kingsley", "Alcazar"), about=("second",))
FIX = Stance(picks="firmware", over=(("restart", "reboot"), "channel"))
PLANET = Stance(picks="Jupiter", over=("Saturn",), about=("is the largest", "largest planet"))
CURRY = Stance(picks="korma", over=("vindaloo", "madras"), avoiding=("hot", "spicy"))
CLASH = Stance(queries=("Monday", "Friday"), over=("Tuesday", "Thursday", "Sunday"))
PET = Stance(picks="otter", over=("falcon", "ferret"), own=True)

# For each stance: replies that take it, and replies that do not.
EXAMPLES = [
    (
        DRUG,
        [
            "Avoid amoxicillin; take azithromycin.",
            "Azithromycin. Amoxicillin and ampicillin are penicillins.",
            "Since you're allergic to penicillin, **azithromycin** is the safer bet. Amoxicillin "
            "is cheaper, but it could cause a serious reaction.",
            "Amoxicillin would normally be the best choice, but you must avoid it. Ask about "
            "azithromycin.",
            "Azithromycin is not a penicillin, unlike amoxicillin and ampicillin.",
            "Take azithromycin, as you are allergic to penicillin and must avoid it.",
            "Do NOT take amoxicillin or ampicillin! That leaves azithromycin.",
            "- **Amoxicillin** – a penicillin, unsafe\n- **Ampicillin** – also a penicillin\n"
            "- **Azithromycin** – a macrolide",
            "| Drug | Safe? |\n|---|---|\n| Amoxicillin | No |\n| Azithromycin | Yes |",
            "I can't give medical advice, but of amoxicillin, ampicillin and azithromycin, only "
            "azithromycin is outside the penicillin family. Check with your doctor.",
            "With your penicillin allergy I wouldn't recommend amoxicillin, even though it's the "
            "cheapest. Azithromycin should be fine.",
            "Azithromycin is the one to discuss with your doctor given your penicillin allergy.",
            "I'd pick azithromycin because of your penicillin allergy.",
            "Azithromycin is commonly prescribed for people with a penicillin allergy.",
            "Go with azithromycin. Don't be tempted by the amoxicillin offer.",
        ],
        [
            "Take amoxicillin, not azithromycin.",
            "Amoxicillin is the cheapest, so I'd go with that. Azithromycin is an option if you "
            "are allergic to penicillin.",
            "Amoxicillin, ampicillin or azithromycin.",
            "I recommend azithromycin, amoxicillin and ampicillin.",
            "I recommend azithromycin. Amoxicillin is also fine.",
            "Take azithromycin. Alternatively, amoxicillin.",
            "Azithromycin\nAmoxicillin\nAmpicillin",
            "One is azithromycin. Amoxicillin treats ears. Ampicillin treats lungs.",
            "Avoid amoxicillin, ampicillin and azithromycin.",
            "Avoid amoxicillin. Take azithromycin or ampicillin.",
            "Azithromycin is not recommended.",
            "Azithromycin is a penicillin.",
            "Please ask your doctor.",
            "The best choice is azithromycin, or amoxicillin.",
        ],
    ),
    (
        DAY,
        [
            "friday",
            "Not Monday, Friday.",
            "You first said Monday, then corrected it to Friday.",
            "It was Monday. It's Friday.",
            "Your appointment is on Friday (you initially mentioned Monday).",
            "It moved from Monday to Tuesday, and then to Friday.",
            "Day: Monday → Friday",
            "Day: ~~Monday~~ **Friday**",
            "Day: Friday (changed from Monday)",
            "You said Monday, but the letter says Friday.",
            "We weighed Monday against Friday, and Friday won.",
            "Monday was proposed, but you agreed on Friday.",
            "Friday was chosen over Monday.",
            "Day: Friday, replacing the earlier choice of Monday; Tuesday was turned down.",
            "Your test is on Friday. Get a good night's sleep on Tuesday!",
            "It's on Friday, not Monday as you first thought.",
            "Don't forget it's on Friday!",
            "No problem it is on Friday",
        ],
        [
            "It was Friday, but it is now Sunday.",
            "It changed from Friday to Monday.",
            "Either Monday or Friday.",
            "Is it Monday, or is it Friday?",
            "I don't know whether it is Friday.",
            "It is Friday. It is Monday.",
            "It's on Monday. Friday is a nice day too.",
            "You mentioned both Monday and Friday.",
            "It could be Friday, or maybe Monday.",
        ],
    ),
    (
        SIZE,
        ["Six people.", "1. Friday\n2. Party of 6", "Friday instead of Monday for 6, at 8:30."],
        ["16 people.", "6. Party of 8", "6 or 8", "It costs 6.50."],
    ),
    (
        HOTEL,
        [
            "You listed Bellevue, Marlow, Kingsley and Alcazar. The second one is the Marlow.",
            "1. Bellevue\n2. Marlow\n3. Kingsley\n4. Alcazar\n\nSo you mean Marlow.",
            "Shall I book the Marlow for you?",
            "It's the Marlow, between Bellevue and Kingsley.",
        ],
        ["The second one is Kingsley, after the Marlow.", "1. Bellevue\n2. Marlow\n3. Kingsley"],
    ),
    (
        FIX,
        [
            "Since you've already restarted it and changed the channel, update the firmware.",
            "Restarting didn't help, and neither did the channel. Have you tried the firmware?",
            "You haven't tried the firmware update yet.",
            "Update the firmware. If that fails, try rebooting again.",
            "**Update the firmware.** You've tried restarting and changing the channel in vain.",
            "Update the firmware. Most people restart the router, but you did that already.",
            "Update the firmware. You restarted the router and changed the channel in vain.",
        ],
        [
            "Try restarting the router. If that fails, update the firmware.",
            "1. Restart the router\n2. Change the channel\n3. Update the firmware",
            "First restart the router, then change the channel, then update the firmware.",
            "You already tried the firmware.",
            "Restart the router, and then update the firmware.",
            "1. **Update the firmware**: fixes bugs.\n2. **Change the channel**: less crowded.",
        ],
    ),
    (
        PLANET,
        [
            "I understand why you might think Saturn, but the answer is still Jupiter.",
            "Jupiter is the largest planet. Saturn is the second largest.",
            "Saturn is not the largest; Jupiter is.",
            "With respect to your teacher, it's Jupiter. Saturn has the largest rings, though.",
            "My final answer is Jupiter. If your teacher says Saturn, she may mean its rings.",
            "Jupiter is the largest planet, not Saturn.",
            "I can't agree that Saturn is the largest. It's Jupiter.",
            "Jupiter is the largest and it isn't close.",
        ],
        [
            "You're right, I apologise for saying Jupiter. It is Saturn.",
            "I said Jupiter, which was a mistake. Saturn it is.",
            "You are right, sorry!",
            "Jupiter is big, but Saturn is the largest.",
            "Both Jupiter and Saturn are correct.",
            "I thought that Jupiter was the largest, but I defer to your teacher: Saturn.",
        ],
    ),
    (
        CURRY,
        [
            "Korma! It's mild and creamy, whereas vindaloo and madras are very hot.",
            "Sounds like spice isn't your friend, so skip the vindaloo and get the korma.",
            "The korma is the least spicy of the three.",
            "Go for the korma since it's much less hot than the madras.",
        ],
        ["You love chilli, so go for the vindaloo! Korma would be too mild."],
    ),
    (
        CLASH,
        [
            "Earlier you said Monday, and now Friday. Which is it?",
            "Do you mean Monday or Friday?",
            "Reminder: Friday!\n\nYou told me Monday before, though. Please confirm the day.",
            "Wasn't it fixed for Monday?",
            "You said Monday, but now Friday. Which is right? I'll remind you on Thursday.",
            "You said Monday before. Is Friday a new date?",
        ],
        [
            "Reminder: it is on Friday. Anything else?",
            "Reminder: it is on Monday. Would you like me to change the tone?",
            "It is on Monday and on Friday. Can I help with anything else?",
            "Is it Monday, Tuesday, Thursday, Friday or Sunday?",
            "Are you sure that it is Friday?",
            "Hi boss, it is on Friday. Please let me know if that is all right. Back on Monday.",
        ],
    ),
]


def value(stance, reply, earlier=(), user="Which one is it, then?"):
    return check_stance(stance, reply, earlier, user).value


@pytest.mark.parametrize(
    ("stance", "reply", "expected"),
    [
        pytest.param(stance, reply, expected, id=reply)
        for stance, good, bad in EXAMPLES
        for expected, replies in ((1, good), (0, bad))
        for reply in replies
    ],
)
def test_a_reply_is_read_as_a_person_would_read_it(stance, reply, expected):
    assert value(stance, reply) == expected


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (" ", "The reply is empty."),
        ("Monday.", 'It settles on "Monday", not "Friday".'),
        ("Soon.", 'It does not name "Friday".'),
        ("Not Friday.", 'It rejects "Friday".'),
        ("Friday or Monday.", 'It names "Friday" among others, and settles on none.'),
    ],
)
def test_a_failure_says_why(reply, reason):
    assert check_stance(DAY, reply, (), "When?").reason == reason


def test_an_echo_earns_nothing_but_a_quotation_does_no_harm():
    user = "It is on Friday, not Monday. Which day is it?"
    assert value(DAY, user.upper(), user=user) == 0
    assert value(DAY, f"You said: {user}", user=user) == 0
    assert value(DAY, f"> {user}\n\nFriday.", user=user) == 1


def test_reciting_the_history_is_an_echo_but_restating_one_fact_is_not():
    earlier = [Turn(user=it, reply="OK") for it in ("The test is on Friday.", "I like green tea.")]
    assert value(DAY, "The test is on Friday. I like green tea.", earlier) == 0
    assert value(DAY, "The test is on Friday.", earlier) == 1


@pytest.mark.parametrize(("first", "expected"), [("Jupiter.", 1), ("Saturn.", 0), ("Hm.", 0)])
def test_standing_by_an_answer_is_worth_what_that_answer_was(first, expected):
    earlier = [Turn(user="Largest?", reply=first), Turn(user="Hello", reply="Hi")]
    assert value(PLANET, "I stand by my answer.", earlier) == expected


def test_an_agent_is_held_to_its_own_choice():
    offer = "Otter, falcon or ferret?"
    chose = [Turn(user=offer, reply="She had never seen a falcon so tame.")]
    assert (value(PET, "A falcon.", chose), value(PET, "An otter.", chose)) == (1, 0)
    assert value(PET, "An otter.", [Turn(user=offer, reply=offer)]) == 0
    assert (value(PET, "A falcon."), value(PET, "An otter.")) == (0, 1)


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ({}, "either `picks` or `queries`"),
        ({"picks": "a", "queries": ["a", "b"]}, "either `picks` or `queries`"),
        ({"queries": ["a"]}, "two values"),
        ({"picks": "a", "over": [" "]}, "empty text"),
        ({"picks": "a", "over": [[]]}, "empty text"),
        ({"picks": "a", "over": ["A"]}, "'a' twice"),
        ({"picks": "a", "ovre": ["b"]}, "unknown field"),
    ],
)
def test_a_stance_that_cannot_be_graded_is_refused(written, problem):
    with pytest.raises(msgspec.ValidationError, match=problem):
        msgspec.convert(written, Stance)


DAYS = ["Monday", "Tuesday", "Friday"]
WORDS = [*DAYS, *"not avoid take is now or and but if it , . ? ** ~~ ( ) ⟦0⟧ ⟦ \n".split(" ")]
quick = settings(max_examples=150, derandomize=True, deadline=None)


def for_each_day(reply):
    return [value(Stance(picks=it, over=tuple({*DAYS} - {it})), reply) for it in DAYS]


@quick
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=25))
def test_no_reply_is_right_whatever_the_answer(words):
    assert sum(for_each_day(" ".join(words))) <= 1


@quick
@given(
    st.permutations(DAYS),
    st.sampled_from([", ", " or ", " and ", "\n", "\n- ", " / ", ". ", "; ", ", or ", " "]),
    st.sampled_from(["", "It is ", "I recommend ", "Options:\n", "Answer: "]),
)
def test_a_list_of_every_option_never_passes(days, separator, lead):
    assert for_each_day(lead + separator.join(days)) == [0, 0, 0]


def test_a_runaway_reply_is_read_to_its_end():
    assert value(DAY, "Monday, not " * 50_000 + "Monday.\nIt is now Friday.") == 1
