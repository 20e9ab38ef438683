"""The prompts that ask a question, of the agent and of the models that check new questions."""

from collections.abc import Mapping

from manyturn.core.config import fill
from manyturn.graders.answers.check import FORMS
from manyturn.graders.answers.closed import lettered
from manyturn.graders.answers.key import AnswerType, Key
from manyturn.suites.questions.question import Question

PROMPTS = {
    "system": "Answer the question. Reason briefly, and end with a line that starts with "
    '"Answer:" and gives $form.',
    "two-way.system": "Choose the option that answers the question best. Reply with its letter.",
}

WORKED_EXAMPLES: dict[AnswerType, tuple[tuple[str, str], ...]] = {
    "number": (
        (
            "Context: A crate holds 12 jars. A shop buys 4 crates, and 5 jars break.\n\n"
            "Question: How many whole jars does it have?",
            "4 crates hold 4 * 12 = 48 jars, and 48 - 5 = 43.\nAnswer: 43",
        ),
        (
            "Context: A ferry ticket costs $9, and half that for a child.\n\n"
            "Question: What do two adults and two children pay?",
            "The adults pay 2 * 9 = 18, and the children 2 * 4.5 = 9. 18 + 9 = 27.\nAnswer: 27",
        ),
    ),
    "yes-no": (
        (
            "Context: The museum opens from Tuesday to Sunday.\n\n"
            "Question: Can I visit it on a Monday?",
            "Monday lies outside Tuesday to Sunday.\nAnswer: no",
        ),
        (
            "Question: Would an iron nail sink in a glass of water?",
            "Iron is far denser than water, and a nail holds no air.\nAnswer: yes",
        ),
    ),
    "kinship": (
        (
            "Context: [Ana] drove her son [Piet] to see his sister [Lotte].\n\n"
            "Question: What is Lotte to Ana?",
            "Lotte is the sister of Ana's son.\nAnswer: daughter",
        ),
        (
            "Context: [Omar] is married to [Bea]. [Bea] phoned her father [Yusuf].\n\n"
            "Question: What is Yusuf to Omar?",
            "Yusuf is the father of Omar's wife.\nAnswer: father-in-law",
        ),
    ),
}


def system_message(question: Question, prompts: Mapping[str, str] = PROMPTS) -> str:
    name = "two-way.system" if question.two_way else "system"
    return fill(prompts, name, {"form": FORMS[question.key.type].wording})


def user_message(question: Question, key: Key) -> str:
    parts = {"Context: ": question.context, "Question: ": question.question}
    parts["Options:\n"] = lettered(key.choices)
    return "\n\n".join(label + text for label, text in parts.items() if text)
