"""A small shop and airline in tau-bench's file forms, and logs of conversations with them."""

import json
from pathlib import Path

ADDRESS = {"address1": "1 Elm", "address2": "", "city": "Ely", "state": "NV", "country": "USA"}


def variant(item_id, price, available=True):
    options = {"size": item_id}
    return {"item_id": item_id, "options": options, "available": available, "price": price}


def order(status):
    items = [
        {"name": name, "product_id": name, **variant(item_id, price)}
        for name, item_id, price in (("lamp", "L1", 10.1), ("mug", "M1", 5.7), ("hat", "H1", 3.3))
    ]
    history = [{"transaction_type": "payment", "amount": 19.1, "payment_method_id": "card"}]
    return {"user_id": "ann", "status": status, "items": items, "payment_history": history}


def flight(number, origin, destination, leaves, lands):
    def day(price):
        seats, prices = {"economy": 3, "business": 1}, {"economy": price, "business": 400}
        return {"status": "available", "available_seats": seats, "prices": prices}

    return {
        "flight_number": number,
        "origin": origin,
        "destination": destination,
        "scheduled_departure_time_est": leaves,
        "scheduled_arrival_time_est": lands,
        "dates": {"2024-05-20": day(100), "2024-05-21": day(120)},
    }


def person(name):
    return {"first_name": name, "last_name": "Lee", "dob": "1990-01-01"}


RETAIL = {
    "products": {
        name: {"name": name, "product_id": name, "variants": {v["item_id"]: v for v in variants}}
        for name, variants in {
            "lamp": [variant("L1", 10.1), variant("L2", 12.3), variant("L3", 9, available=False)],
            "mug": [variant("M1", 5.7), variant("M2", 5.8)],
            "hat": [variant("H1", 3.3), variant("H2", 103.7)],
        }.items()
    },
    "users": {
        "ann": {
            "user_id": "ann",
            "name": {"first_name": "Ann", "last_name": "Lee"},
            "email": "ann@example.com",
            "address": ADDRESS | {"zip": "89301"},
            "payment_methods": {
                "card": {"source": "credit_card"},
                "other": {"source": "paypal"},
                "gift": {"source": "gift_card", "balance": 50},
            },
        }
    },
    "orders": {"#1": order("pending"), "#2": order("delivered")},
}
AIRLINE = {
    "flights": {
        "F1": flight("F1", "JFK", "ATL", "22:00:00", "01:00:00+1"),
        "F2": flight("F2", "ATL", "SEA", "08:00:00", "12:00:00"),
    },
    "users": {
        "ann": {
            "user_id": "ann",
            "payment_methods": {
                "card": {"source": "credit_card"},
                "gift": {"source": "gift_card", "amount": 60},
                "cert": {"source": "certificate", "amount": 500},
            },
            "reservations": ["R1"],
        }
    },
    "reservations": {
        "R1": {
            "reservation_id": "R1",
            "user_id": "ann",
            "cabin": "economy",
            "flights": [
                {"flight_number": "F1", "date": "2024-05-20", "price": 90}
                | {"origin": "JFK", "destination": "ATL"}
            ],
            "passengers": [person("Ann")],
            "payment_history": [{"payment_id": "card", "amount": 90}],
            "total_baggages": 0,
            "nonfree_baggages": 0,
        }
    },
}

CANCEL = ("cancel_pending_order", {"order_id": "#1", "reason": "no longer needed"})
TRANSFER = ("transfer_to_human_agents", {"summary": "Help."})


def swap(old, new, method="card", order_id="#1", name="modify_pending_order_items"):
    arguments = {"order_id": order_id, "item_ids": old, "new_item_ids": new}
    return name, arguments | {"payment_method_id": method}


def book(*payments, flight="F1", people=("Ann",), **changes):
    return "book_reservation", {
        "user_id": "ann",
        "origin": "JFK",
        "destination": "ATL",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": [{"flight_number": flight, "date": "2024-05-20"}],
        "passengers": list(map(person, people)),
        "payment_methods": [{"payment_id": key, "amount": amount} for key, amount in payments],
        "total_baggages": 0,
        "nonfree_baggages": 0,
        "insurance": "no",
        **changes,
    }


def task(*actions, name="0", says=(), assertions=(), basis=("DB", "COMMUNICATE")):
    told = {"reason_for_call": "You want to cancel.", "known_info": "Your order is #1."}
    criteria = {
        "actions": [{"name": tool, "arguments": arguments} for tool, arguments in actions] or None,
        "communicate_info": list(says),
        "nl_assertions": list(assertions) or None,
        "reward_basis": list(basis),
    }
    scenario = {"persona": None, "instructions": told}
    return {"id": name, "user_scenario": scenario, "evaluation_criteria": criteria}


def write_data(*retail_tasks, root="data"):
    for domain, database in (("retail", RETAIL), ("airline", AIRLINE)):
        (folder := Path(root, domain)).mkdir(parents=True, exist_ok=True)
        tasks = retail_tasks if retail_tasks and domain == "retail" else [task()]
        (folder / "db.json").write_text(json.dumps(database))
        (folder / "tasks.json").write_text(json.dumps(tasks))
        (folder / "split_tasks.json").write_text(json.dumps({"train": ["0"], "test": ["1"]}))
        (folder / "policy.md").write_text(f"# {domain.capitalize()} policy\nBe fair.")
    return root


def messages(*calls, reply="Done.", beside=None, last="###STOP###"):
    """A conversation in which the agent makes each call in a message of its own."""
    said = [{"role": "user", "content": "Hello."}]
    for name, arguments in calls:
        call = {"id": "same", "name": name, "arguments": arguments}
        said += [{"role": "assistant", "content": beside, "tool_calls": [call]}]
        said += [{"role": "tool", "content": "Transfer successful"}]
    return [*said, {"role": "assistant", "content": reply}, {"role": "user", "content": last}]


def tau2_log(its_task, said, domain="retail", ending="user_stop", reward_info=None):
    greeting = {"role": "assistant", "content": "Hi."}
    run = {"task_id": its_task["id"], "trial": 0, "termination_reason": ending}
    run |= {"messages": [greeting, *said] if said else [], "reward_info": reward_info}
    info = {"environment_info": {"domain_name": domain}, "agent_info": {"llm": "model"}}
    return {"info": info, "tasks": [its_task], "simulations": [run]}


def tau1_log(actions, said, outputs=()):
    gold = [{"name": name, "kwargs": arguments} for name, arguments in actions]
    info = {"task": {"instruction": "Cancel.", "actions": gold, "outputs": list(outputs)}}
    policy = {"role": "system", "content": "# Retail agent policy"}
    return [{"task_id": 0, "trial": 0, "reward": 0.0, "info": info, "traj": [policy, *said]}]
