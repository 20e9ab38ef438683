import json
import re
from fractions import Fraction

import pytest

from manyturn.api.configure import for_grading


def generated(task, count=300, **options):
    return for_grading("sharded", {"task": task, "limit": count, **options}).suite.load()


def skeleton(text):
    return re.sub(r"\b[A-Z]\w+|\d+", "_", text)


@pytest.mark.parametrize("task", ["math", "record"])
def test_cases_are_seeded_distinct_and_varied(task):
    cases = generated(task)
    assert generated(task, 20) == cases[:20]
    assert generated(task, 20, seed=1) != cases[:20]
    assert len({case.question for case in cases}) == 300
    assert len({skeleton(case.question) for case in cases}) > 200
    assert {len(case.shards) for case in cases} >= {3, 4, 5, 6, 7, 8}
    for case in cases:
        assert all(shard.text in case.question for shard in case.shards)


@pytest.mark.parametrize("steps", range(1, 7))
def test_every_number_in_a_problem_is_used_and_its_working_is_right(steps):
    for case in generated("math", 100, options={"difficulty": steps}):
        *working, key = case.answer.splitlines()
        stated = [re.findall(r"\d+", shard.text) for shard in case.shards]
        assert [len(numbers) for numbers in stated] == [0] + [1] * (len(stated) - 1)
        assert len(working) == steps
        sums, results = zip(*(line.split(" = ") for line in working), strict=True)
        for expression, result in zip(sums, results, strict=True):
            python = re.sub(r"\d+", r"Fraction(\g<0>)", expression).translate(
                str.maketrans("×÷", "*/")
            )
            assert eval(python, {"Fraction": Fraction}) == int(result)
        used = " ".join(sums).split()
        assert all(n in used or str(100 - int(n)) in used for (n,) in stated[1:])
        assert key == f"#### {results[-1]}"
        assert results[-1] not in [*results[:-1], *(n for (n,) in stated[1:])]


def solve_comparison(question, facts):
    """From the words alone, or None if they do not settle it."""
    has = {}
    for fact in facts * len(facts):
        if found := re.fullmatch(r"(\w+) (?:has|owns) (\d+) \w+\.", fact):
            has[found[1]] = Fraction(found[2])
            continue
        one, n, relation, other = re.fullmatch(r"(\w+) has (\d+) (\w+) .* (\w+)\.", fact).groups()
        scale, shift = {"more": (1, int(n)), "fewer": (1, -int(n)), "times": (int(n), 0)}[relation]
        if other in has:
            has[one] = has[other] * scale + shift
        elif one in has:
            has[other] = (has[one] - shift) / scale
    asked = re.findall(r"(?<!^)\b[A-Z]\w+", question)
    return sum(has[name] for name in asked) if set(asked) <= set(has) else None


def test_comparisons_solve_from_their_words_and_need_every_fact():
    cases = [
        case for case in generated("math") if re.search("have( together)?\\?", case.shards[0].text)
    ]
    cases = [case for case in cases if " than " in case.question or " as many " in case.question]
    assert len(cases) > 50
    for case in cases:
        question, *facts = (shard.text for shard in case.shards)
        assert solve_comparison(question, facts) == int(case.answer.split()[-1])
        for fact in facts:
            assert solve_comparison(question, [other for other in facts if other != fact]) is None


def test_a_record_has_one_fact_for_each_key_and_the_goal_gives_no_value_away():
    for case in generated("record"):
        goal, *facts = (shard.text for shard in case.shards)
        assert len(facts) == len(case.answer)
        for key, value in case.answer.items():
            assert json.dumps(key) in goal
            assert any(str(value) in fact for fact in facts)
            assert not re.search(rf"\b{value}\b", goal)
