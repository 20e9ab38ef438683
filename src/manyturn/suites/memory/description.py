"""The suite in plain words, for reports."""

from manyturn.core.description import Description

DESCRIPTION = Description(
    tests="Each test tells the agent something, and later asks for it. It is played alone, and "
    "also inside one long conversation, where other tests and unrelated talk (filler) spread it "
    "over a set number of tokens (the span). A drop in the score shows what the agent forgets over "
    "that span. A task whose own messages do not fit in a span is left out there.",
    scoring="A score is the share of what a test asks that was answered rightly.",
    case="test",
    paper="Beyond Prompts (Castillo-Bolado et al., 2024)",
    settings={
        "isolated": "when each test is a short conversation of its own",
        "interleaved@{}": "when each test is spread over about {} tokens of one long conversation",
    },
    tasks={
        "chapterbreak": "pick the true opening of a book's next chapter",
        "colours": "give the user's latest favourite colour",
        "jokes": "retell the joke that was told a given time ago",
        "locations_directions": "give a route by way of landmarks",
        "name_list": "list every name that the user has had",
        "prospective_memory": "add a saying to a later reply, as asked earlier",
        "restaurant": "play a diner through five stages of a meal",
        "sallyanne": "say what someone in a story believes",
        "shopping": "give a shopping list after additions and removals",
        "spy_meeting": "put together three clues that came apart",
        "trigger_response": "say a set phrase whenever its cue comes",
        "conflicting_personal_info": "apply a habit of the user's, and its exception",
        "delayed_recall": "recall ten facts about an invented world",
        "how_to_think": "make five choices by a principle that was given earlier",
        "instruction_recall": "recall steps of a manual",
        "kv": "follow a chain of random keys",
        "locations": "give the straight way back to the first landmark",
        "names": "give the user's latest name",
    },
)
