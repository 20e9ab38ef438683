"""The airline environment: flights, customers and reservations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from manyturn.environments.environment import tool
from manyturn.environments.state import Change
from manyturn.suites.tau.domain import (
    Domain,
    Record,
    UserId,
    lookup,
    net_payments,
    require,
    without,
)

NEW_RESERVATIONS = ("HATHAT", "HATHAU", "HATHAV")
NEW_CERTIFICATES = ("certificate_3221322", "certificate_3221323", "certificate_3221324")
TAU1_DATABASE = (
    Change(("reservations", "Z7GOZK", "flight_type"), after="one_way"),
    Change(("reservations", "Z7GOZK", "destination"), after="EWR"),
    Change(("flights", "HAT018", "dates", "2024-05-11", "status"), after="landed"),
)
"""Where tau1's database differs from tau2's."""

_BAG, _INSURANCE = 50, 30
_TRIPS, _YES_OR_NO = ["one_way", "round_trip"], ["yes", "no"]
_AIRPORTS = (
    "SFO San Francisco, JFK New York, LAX Los Angeles, ORD Chicago, DFW Dallas, DEN Denver, "
    "SEA Seattle, ATL Atlanta, MIA Miami, BOS Boston, PHX Phoenix, IAH Houston, LAS Las Vegas, "
    "MCO Orlando, EWR Newark, CLT Charlotte, MSP Minneapolis, DTW Detroit, PHL Philadelphia, "
    "LGA LaGuardia"
)

Airport = Annotated[str, "A three-letter code, such as JFK."]
Date = Annotated[str, Meta(description="As YYYY-MM-DD.")]
Cabin = Literal["basic_economy", "economy", "business"]
ReservationId = Annotated[str, "Six letters or digits."]
PaymentId = Annotated[str, "The card or gift card that pays any difference, by its id."]
AllBags = Annotated[int, "The number of checked bags, free ones included."]
PaidBags = Annotated[int, "How many of those are not free."]


class Flight(TypedDict):
    flight_number: str
    date: Date


class Passenger(TypedDict):
    first_name: str
    last_name: str
    dob: Date


class Payment(TypedDict):
    payment_id: str
    amount: int


class Airline(Domain):
    tables = ("flights", "users", "reservations")
    _as_sent: Mapping[str, Any] = {}

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        self._as_sent = arguments if self.tau1 else {}
        return super().call_tool(name, arguments)

    @tool
    def get_reservation_details(self, reservation_id: ReservationId) -> Record:
        """Gives a reservation, with its flights, passengers, bags and payments."""
        return self.padded(self.find("reservations", reservation_id), "status")

    @tool
    def get_flight_status(self, flight_number: str, date: Date) -> str:
        """Says whether a flight is available, on time, delayed, flying, landed or cancelled."""
        return str(self._day(flight_number, date)["status"])

    @tool
    def list_all_airports(self) -> Any:
        """Gives the code and city of every airport."""
        cities = {airport[:3]: airport[4:] for airport in _AIRPORTS.split(", ")}
        return cities if self.tau1 else [{"iata": code, "city": cities[code]} for code in cities]

    @tool
    def search_direct_flight(self, origin: Airport, destination: Airport, date: Date) -> Any:
        """Gives the day's direct flights between two airports, with their seats and prices."""
        flights = self._available(origin, date, destination)
        return [self.padded(_offer(flight, date), "date") for flight in flights]

    @tool
    def search_onestop_flight(self, origin: Airport, destination: Airport, date: Date) -> Any:
        """Gives the pairs of flights that leave that day and connect two airports."""
        pairs = []
        for first in self._available(origin, date):
            arrival = first["scheduled_arrival_time_est"]
            later = f"2024-05-{int(date[-2:]) + 1}" if "+1" in arrival else date
            for second in self._available(first["destination"], later, destination):
                if second["scheduled_departure_time_est"] >= arrival:
                    onward = _offer(second, date if self.tau1 else later) | {"date": later}
                    pairs.append([_offer(first, date) | {"date": date}, onward])
        return pairs

    @tool
    def send_certificate(self, user_id: UserId, amount: int) -> str:
        """Gives a customer a travel certificate worth so many dollars. It cannot be undone."""
        methods = self.find("users", user_id)["payment_methods"]
        free = [key for key in NEW_CERTIFICATES if key not in methods]
        require(free, "The user can be given no more certificates.")
        methods[free[0]] = {"source": "certificate", "id": free[0], "amount": amount}
        return f"Certificate {free[0]} added to user {user_id} with amount {amount}."

    @tool
    def book_reservation(
        self,
        user_id: UserId,
        origin: Airport,
        destination: Airport,
        flight_type: Annotated[str, Meta(extra_json_schema={"enum": _TRIPS})],
        cabin: Cabin,
        flights: list[Flight],
        passengers: list[Passenger],
        payment_methods: Annotated[list[Payment], "The amounts must add up to the whole price."],
        total_baggages: AllBags,
        nonfree_baggages: PaidBags,
        insurance: Annotated[str, Meta(extra_json_schema={"enum": _YES_OR_NO})],
    ) -> Record:
        """Books a trip and takes payment for it."""
        user, reservations = self.find("users", user_id), self.state["reservations"]
        free = [key for key in NEW_RESERVATIONS if key not in reservations]
        if not self.tau1:
            require(free, "No more reservations can be made.")
            require(flight_type in _TRIPS, "flight_type must be one_way or round_trip.")
            require(insurance in _YES_OR_NO, "insurance must be yes or no.")
        people = len(passengers)
        legs = [self._leg(each, cabin, people) for each in self._objects("flights", flights)]
        fare = sum(leg["price"] for leg in legs) + _INSURANCE * (insurance == "yes")
        payments = self._objects("payment_methods", payment_methods)
        self._pay(user_id, payments, people * fare + _BAG * nonfree_baggages)
        key = (free or NEW_RESERVATIONS[-1:])[0]
        reservations[key] = {
            "reservation_id": key,
            "user_id": user_id,
            "origin": origin,
            "destination": destination,
            "flight_type": flight_type,
            "cabin": cabin,
            "flights": legs,
            "passengers": self._objects("passengers", passengers),
            "payment_history": payments,
            "created_at": "2024-05-15T15:00:00",
            "total_baggages": total_baggages,
            "nonfree_baggages": nonfree_baggages,
            "insurance": insurance,
        }
        self._add_seats(reservations[key], -people)
        user["reservations"].append(key)
        return self.get_reservation_details(key)

    @tool
    def cancel_reservation(self, reservation_id: ReservationId) -> Record:
        """Cancels a whole reservation, and refunds its payments."""
        reservation = self.find("reservations", reservation_id)
        history = reservation["payment_history"]
        paid = [(entry["payment_id"], entry["amount"]) for entry in history]
        if self.strict:
            require(reservation.get("status") != "cancelled", "It is cancelled already.")
            self._add_seats(reservation, len(reservation["passengers"]))
            paid = list(net_payments(history).items())
        history += [{"payment_id": method, "amount": -amount} for method, amount in paid]
        reservation["status"] = "cancelled"
        return self.get_reservation_details(reservation_id)

    @tool
    def update_reservation_baggages(
        self,
        reservation_id: ReservationId,
        total_baggages: AllBags,
        nonfree_baggages: PaidBags,
        payment_id: PaymentId,
    ) -> Record:
        """Sets a reservation's numbers of bags, and charges for added ones that are not free."""
        reservation = self.find("reservations", reservation_id)
        added = max(0, nonfree_baggages - reservation["nonfree_baggages"])
        self._charge(reservation, payment_id, _BAG * added)
        reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
        return self.get_reservation_details(reservation_id)

    @tool
    def update_reservation_flights(
        self,
        reservation_id: ReservationId,
        cabin: Cabin,
        flights: Annotated[list[Flight], "Every flight of the trip, unchanged ones too."],
        payment_id: PaymentId,
    ) -> Record:
        """Replaces a reservation's flights and cabin, and charges or refunds the difference."""
        reservation = self.find("reservations", reservation_id)
        people, old = len(reservation["passengers"]), reservation["flights"]
        held = old if cabin == reservation["cabin"] else []
        legs = [self._leg(each, cabin, people, held) for each in self._objects("flights", flights)]
        difference = sum(leg["price"] for leg in legs) - sum(leg["price"] for leg in old)
        self._charge(reservation, payment_id, people * difference)
        reservation.update(flights=legs, cabin=reservation["cabin"] if self.tau1 else cabin)
        return self.get_reservation_details(reservation_id)

    @tool
    def update_reservation_passengers(
        self, reservation_id: ReservationId, passengers: list[Passenger]
    ) -> Record:
        """Replaces the details of all of a reservation's passengers. Their number must stay."""
        reservation = self.find("reservations", reservation_id)
        people = len(reservation["passengers"])
        require(len(passengers) == people, f"The number of passengers must stay {people}.")
        reservation["passengers"] = self._objects("passengers", passengers)
        return self.get_reservation_details(reservation_id)

    def _objects(self, argument: str, checked: Sequence[Mapping[str, Any]]) -> list[Record]:
        """The objects of a list argument as they are stored. tau1 keeps their extra keys."""
        sent = self._as_sent.get(argument, checked)
        return [{**whole, **known} for whole, known in zip(sent, checked, strict=True)]

    def _available(self, origin: str, date: str, to: str | None = None) -> Iterator[Record]:
        for _, flight in self.scan("flights"):
            on_route = flight["origin"] == origin and to in (None, flight["destination"])
            if on_route and flight["dates"].get(date, {}).get("status") == "available":
                yield flight

    def _day(self, flight_number: str, date: str) -> Record:
        dates = self.find("flights", flight_number)["dates"]
        return lookup(dates, date, f"flight {flight_number} on")

    def _leg(self, wanted: Record, cabin: str, people: int, held: Sequence[Record] = ()) -> Record:
        """A flight as a reservation stores it. One that is `held` keeps its price, unchecked."""
        number, date = wanted["flight_number"], wanted["date"]
        same = (leg for leg in held if (leg["flight_number"], leg["date"]) == (number, date))
        if (leg := next(same, None)) is None:
            day = self._day(number, date)
            require(day["status"] == "available", f"{number} is not available on {date}.")
            require(day["available_seats"][cabin] >= people, f"{number} has too few seats.")
            leg = self.find("flights", number) | {"price": day["prices"][cabin]}
        return wanted | {name: leg[name] for name in ("origin", "destination", "price")}

    def _add_seats(self, reservation: Record, seats: int) -> None:
        for leg in () if self.tau1 else reservation["flights"]:
            day = self.find("flights", leg["flight_number"])["dates"].get(leg["date"], {})
            if "available_seats" in day:  # A flight that has left has none.
                day["available_seats"][reservation["cabin"]] += seats

    def _pay(self, user_id: str, payments: Sequence[Record], price: int) -> None:
        """Takes the payments for a booking. A certificate is used up, whatever it was worth."""
        certificates = []
        for payment in payments:
            method = self.payment_method(user_id, key := payment["payment_id"])
            if method["source"] in ("gift_card", "certificate"):
                require(method["amount"] >= payment["amount"], f"{key} holds too little.")
            certificates += [key] * (method["source"] == "certificate")
        paid = sum(payment["amount"] for payment in payments)
        require(paid == price, f"The price is {price}, and the payments add up to {paid}.")
        if self.strict:  # Otherwise the second use fails below, after the first has been taken.
            require(len(set(certificates)) == len(certificates), "A certificate is listed twice.")
        for payment in payments:
            method = self.payment_method(user_id, key := payment["payment_id"])
            if method["source"] == "gift_card":
                method["amount"] -= payment["amount"]
            elif key in certificates:
                del self.find("users", user_id)["payment_methods"][key]

    def _charge(self, reservation: Record, payment_id: str, amount: int) -> None:
        method = self.payment_method(reservation["user_id"], payment_id)
        require(method["source"] != "certificate", "A certificate cannot pay for a change.")
        if method["source"] == "gift_card":
            require(method["amount"] >= amount, "The gift card's balance is too low.")
            method["amount"] -= amount
        if amount:
            reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})


def _offer(flight: Record, date: str) -> Record:
    """A flight on one day, as a search gives it."""
    return without(flight, "dates") | lookup(flight["dates"], date, "flight on")
