"""Where tau2's tools, tau1's and the strict ones differ, and what the samples' logs never call."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.core.messages import ToolCall
from manyturn.environments.session import EnvironmentSpec, run_calls
from manyturn.extend import ToolError
from manyturn.suites.tau.airline import Airline
from manyturn.suites.tau.compare import exact_differences, is_stated_in, strict_differences
from manyturn.suites.tau.retail import Retail

from support.tau import AIRLINE, CANCEL, RETAIL, book, person, swap

PAY_BY_GIFT = ("modify_pending_order_payment", {"order_id": "#1", "payment_method_id": "gift"})
CANCEL_TRIP = ("cancel_reservation", {"reservation_id": "R1"})


def run(kind, *calls, **options):
    spec = EnvironmentSpec(kind, RETAIL if kind is Retail else AIRLINE, options=options)
    return run_calls(spec, [ToolCall(name, json.dumps(arguments)) for name, arguments in calls])


def certificate(amount):
    return "send_certificate", {"user_id": "ann", "amount": amount}


def test_each_release_offers_its_own_tools():
    assert [len(kind().list_tools()) for kind in (Retail, Airline)] == [16, 14]
    names = {tool.name for tool in Retail(tau1=True).list_tools()}
    assert "think" in names and "get_item_details" not in names


@pytest.mark.parametrize(
    ("options", "prices"),
    [({}, [5.8, 5.8]), ({"strict": True}, [12.3, 5.8]), ({"tau1": True}, [12.3, 5.8])],
)
def test_only_tau2_gives_every_item_the_last_variant(options, prices):
    _, state = run(Retail, swap(["L1", "M1"], ["L2", "M2"]), **options)
    assert [item["price"] for item in state["orders"]["#1"]["items"][:2]] == prices


@pytest.mark.parametrize(("strict", "refunds"), [(False, 4), (True, 2)])
def test_strict_cancelling_refunds_no_refund(strict, refunds):
    _, state = run(Retail, PAY_BY_GIFT, CANCEL, strict=strict)
    history = state["orders"]["#1"]["payment_history"]
    assert sum(entry["transaction_type"] == "refund" for entry in history) == refunds
    assert state["users"]["ann"]["payment_methods"]["gift"]["balance"] == 50


@pytest.mark.parametrize(
    "call",
    [
        swap(["L1"], ["L1"]),
        swap(["L1"], ["L3"]),
        swap(["L1"], ["M2"]),
        swap(["L1", "L1"], ["L2", "L2"]),
        swap(["L1"], []),
        swap(["H1"], ["H2"], "gift"),
        swap(["L1"], ["L2"], "stolen"),
        swap(["L1"], ["L2"], order_id="#2"),
        swap(["H1"], ["H2"], "gift", "#2", "exchange_delivered_order_items"),
        (
            "return_delivered_order_items",
            {"order_id": "#2", "item_ids": ["L1"], "payment_method_id": "other"},
        ),
        (CANCEL[0], CANCEL[1] | {"reason": "bored"}),
        (CANCEL[0], CANCEL[1] | {"surplus": 1}),
        ("get_item_details", {"item_id": "lamp"}),
    ],
)
def test_a_refused_retail_call_changes_nothing(call):
    [done], state = run(Retail, call)
    assert done.result.startswith("Error: ") and state == RETAIL


def test_only_tau2_changes_the_payment_of_an_order_whose_items_changed():
    for tau1, is_refused in ((False, "single payment"), (True, "needs pending")):
        calls, _ = run(Retail, swap(["L1"], ["L2"]), PAY_BY_GIFT, tau1=tau1)
        assert is_refused in calls[1].result


@pytest.mark.parametrize("strict", [False, True])
def test_a_certificate_listed_twice_is_lost_unless_strict(strict):
    [done], state = run(Airline, book(("cert", 50), ("cert", 50)), strict=strict)
    assert done.failed and ("cert" in state["users"]["ann"]["payment_methods"]) == strict


@pytest.mark.parametrize(("strict", "seats", "entries"), [(False, 3, 4), (True, 4, 2)])
def test_a_strict_cancellation_frees_seats_and_happens_once(strict, seats, entries):
    _, state = run(Airline, CANCEL_TRIP, CANCEL_TRIP, strict=strict)
    assert state["flights"]["F1"]["dates"]["2024-05-20"]["available_seats"]["economy"] == seats
    assert len(state["reservations"]["R1"]["payment_history"]) == entries


@pytest.mark.parametrize("tau1", [False, True])
def test_tau1_books_without_limit_or_checks_and_keeps_extra_keys(tau1):
    booking = book(("card", 100), flight="F2", passengers=[person("Ann") | {"seat": "1A"}])
    calls, state = run(Airline, *[booking] * 4, book(("card", 100), insurance="maybe"), tau1=tau1)
    assert [call.failed for call in calls] == [False] * 3 + [not tau1] * 2
    assert ("seat" in state["reservations"]["HATHAT"]["passengers"][0]) == tau1
    assert (state["flights"] == AIRLINE["flights"]) == tau1


@pytest.mark.parametrize(("tau1", "price"), [(False, 120), (True, 100)])
def test_tau1_shows_the_first_days_price_for_an_overnight_connection(tau1, price):
    [[_, onward]] = Airline(AIRLINE, tau1).search_onestop_flight("JFK", "SEA", "2024-05-20")
    assert (onward["date"], onward["prices"]["economy"]) == ("2024-05-21", price)


@given(
    st.text("0123456789+-*/(). ", max_size=8)
    | st.from_regex(r"[1-9]([-+*/]/?\d){1,3}", fullmatch=True)
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_calculate_is_pythons_arithmetic_without_powers(expression):
    try:
        expected = None if "**" in expression else str(round(float(eval(expression)), 2))
    except (SyntaxError, TypeError, ArithmeticError):
        expected = None
    try:
        assert Retail().calculate(expression) == expected
    except ToolError:
        assert expected is None


@pytest.mark.parametrize("expression", ["9**9**9", "(" * 999 + "1" + ")" * 999, "-" * 1999 + "1"])
def test_calculate_refuses_what_would_hang_or_overflow(expression):
    with pytest.raises(ToolError):
        Retail().calculate(expression)


@pytest.mark.parametrize(
    ("kind", "gold", "made"),
    [
        (
            Retail,
            [swap(["L1", "M1", "H1"], ["L2", "M2", "H2"])],
            [swap(["H1", "M1", "L1"], ["H2", "M2", "L2"])],
        ),
        (Airline, [book(("card", 200), people="AB")], [book(("card", 200), people="BA")]),
        (Airline, [book(("card", 40), ("gift", 60))], [book(("gift", 60), ("card", 40))]),
        (Airline, [certificate(50), certificate(70)], [certificate(70), certificate(50)]),
        (
            Airline,
            [book(("card", 100)), book(("cert", 100), flight="F2")],
            [book(("cert", 100), flight="F2"), book(("card", 100))],
        ),
    ],
)
def test_equivalent_writes_differ_only_under_the_papers_rules(kind, gold, made):
    assert exact_differences(run(kind, *gold)[1], run(kind, *made)[1])
    assert not strict_differences(*(run(kind, *calls, strict=True)[1] for calls in (gold, made)))


@pytest.mark.parametrize(
    ("gold", "made"),
    [
        ([book(("card", 40), ("gift", 60))], [book(("card", 60), ("gift", 40))]),
        ([book(("card", 200), people="AB")], [book(("card", 200), people="AA")]),
        ([book(("card", 100))], [book(("card", 100))] * 2),
        ([certificate(50)], [certificate(25), certificate(25)]),
        ([CANCEL_TRIP], []),
    ],
)
def test_other_writes_differ_under_strict_rules_too(gold, made):
    assert strict_differences(*(run(Airline, *calls, strict=True)[1] for calls in (gold, made)))


@pytest.mark.parametrize(
    ("fact", "message", "is_stated"),
    [
        ("10", "There are **10**.", True),
        ("481.5", "It costs $481.50, in all", True),
        ("23553", "You save $23,553.", True),
        ("4", "Bags allowed:\n4.", True),
        ("943 Maple Drive", "To 943 Maple Drive, Chicago", True),
        ("10", "It costs 2100, or 10.5, or $10,000", False),
        ("10", "On 2024-05-10 at 10:30, flight HAT10", False),
        ("4", "3. Meals\n4. Bags", False),
        ("IL", "It will come", False),
        ("20 hours", "It lasts 120 hours", False),
    ],
)
def test_a_strict_fact_is_a_whole_number_or_whole_words(fact, message, is_stated):
    assert is_stated_in(fact, message) == is_stated
