"""Scripted helpers that evolve and shard any data set, and know the answer to all they make."""

import json
import re

from manyturn.api.configure import for_grading
from manyturn.graders.answers.quantities import parts

TOWN_CSV = """Question,Answer,Topic
"A baker fills 6 trays with 8 rolls each. She burns 5 rolls. How many can she sell?",43,sums
"A bus has 40 seats. At noon 15 are taken. Then 9 people get on. How many seats are free?",16,sums
"The pool opens in May. It closes in September. Can I swim there in July?",yes,reading
"Ida is the wife of Bo. Cai is the son of Bo. What is Ida to Cai?",mother,family
"A film starts at 6:30 PM. It lasts two hours. When does it end?",8:30 PM,times
"Mira was born in Oslo. She now lives in Lima. In which city was she born?",Oslo,reading
"""
OTHER = {"yes": "no", "no": "yes", "mother": "aunt", "aunt": "niece", "niece": "cousin"}


def load(data, **options):
    return for_grading("questions", {"data": data, **options}).suite.load()


def labelled(text):
    """The parts of the first item in a prompt."""
    pattern = (
        r"(?:Context: (.*?)\n+)?Question: (.*?)(?:\n+Options:\n(.*?))?"
        r"(?:\n(?:Answer|Candidate): (.*?))?(?:\n\n(?!Options)|\Z)"
    )
    found = re.search(pattern, text, re.DOTALL)
    return found[1] or "", found[2], found[3], found[4]


def fields_asked(call):
    return list(json.loads(re.search(r"Answer as (\{.*\})\.$", call.said[-1])[1]))


def another(answer):
    if answer in OTHER:
        return OTHER[answer]
    if found := re.fullmatch(r"(\d+)(:\d\d [AP]M)", answer):
        return f"{int(found[1]) % 12 + 1}{found[2]}"
    return str(parts(answer)[0].value + 1) if answer[0].isdigit() else f"{answer}ville"


class Studio:
    """One mind for every role, which it tells by the model's name."""

    def __init__(self, seeds, **roles):
        self.truth = {(seed.context, seed.question): str(seed.key) for seed in seeds}
        self.roles = roles

    def __call__(self, call):
        role = call.body["model"]
        return self.roles[role](self, call) if role in self.roles else getattr(self, role)(call)

    def solver(self, call):
        context, question, options, _ = labelled(call.said[-1])
        answer = self.truth[context, question]
        lines = (options or "").splitlines()
        return f"Answer: {next((line[0] for line in lines if line[3:] == answer), answer)}"

    prefilter = model = solver

    def verifier(self, call):
        context, question, _, candidate = labelled(call.said[-1])
        right = self.truth[context, question] == candidate
        return f"I know this.\nVerdict: {'Yes' if right else 'No'}"

    def formulator(self, call):
        answer = labelled(call.said[-1])[3]
        wrong = answer.replace("First", "Never") if "First" in answer else another(answer)
        return json.dumps({"wrong_answer": wrong})

    def creator(self, call):
        brief, fields = call.said[-1], fields_asked(call)
        context, question, _, answer = labelled(brief)
        task = brief.split("Fill in these")[0]
        if "Reword" in task:
            context = " ".join(reversed(context.split()))
        elif "Weave" in task:
            context += " Elsewhere, an owl hoots."
        elif "Alter only" in task:
            context, answer = f"{context} Or so it was.", another(answer)
        elif "working" in fields:
            twist = (
                "with a second twist on top," if "more steps" in task else "from the other side,"
            )
            question, answer = f"Seen {twist} {question}", another(answer)
            answer = another(answer) if "more steps" in task and answer[0].isdigit() else answer
        else:
            ability = re.search("solving|unstated|parts", task)[0]
            question = f"{ability} {ability[::-1]} {ability * 2}: {question}"
            answer = f"First, {ability}: {' '.join((context or question).split()[:12])}"
        self.truth[context, question] = answer
        written = {"context": context, "question": question, "answer": answer}
        written |= {"working": "It follows.", "arithmetic": f"{answer} + 0"}
        if "choices" in fields:
            written["choices"] = f"{answer} | Nowhere | Neverland"
        return json.dumps({field: written[field] for field in fields})

    def author(self, call):
        task = re.search(r"<task>\n(.*?)\n</task>", call.said[-1], re.DOTALL)[1]
        *facts, goal = re.split(r"(?<=\.) ", task)
        if "Verdict" in call.said[-1]:
            return "Nothing is lost.\nVerdict: yes"
        (field,) = fields_asked(call)
        lines = [*facts, goal] if field == "pieces" else [goal, *(f"oh, {fact}" for fact in facts)]
        return json.dumps({field: "\n".join(lines)})


def roles(server, *names):
    named = (word for name in names for word in (f"--{name}", f"openai/{name}"))
    return [*named, "--base-url", server.url]


def knows_towns(cases):
    """Answers once it has been told every sentence of a question."""

    def mind(call):
        said = " ".join(call.said)
        for case in cases:
            asked = case.question in (said if len(call.said) < 6 else call.said[-1])
            if asked and all(sentence.strip() in said for sentence in case.context.split(".")):
                return f"Answer: {case.key.text}"
        return "Tell me more."

    return mind
