"""The retail environment: a shop's products, customers and orders."""

# ruff: noqa: A002  The published tools have an argument named `zip`.

from collections import Counter
from typing import Annotated, Literal

from manyturn.environments.environment import ToolError, tool
from manyturn.suites.tau.domain import Domain, Record, UserId, lookup, net_payments, require

OrderId = Annotated[str, "The order's id with its #, such as #W1234567."]
ItemIds = Annotated[list[str], "Ids of items in the order. Repeat an id for each copy."]
NewItemIds = Annotated[list[str], "For each of item_ids, in order, a variant of the same product."]
MethodId = Annotated[str, "One of the customer's payment methods, such as gift_card_1234567."]
Line1 = Annotated[str, "The street and number."]
Line2 = Annotated[str, "The suite or apartment, or an empty string."]
Region = Annotated[str, "Two letters, such as TX."]
Country = Annotated[str, "Such as USA."]

_ADDRESS = ("address1", "address2", "city", "state", "country", "zip")
_OPTIONAL = (
    *("cancel_reason", "return_items", "return_payment_method_id", "exchange_items"),
    *("exchange_new_items", "exchange_payment_method_id", "exchange_price_difference"),
)


class Retail(Domain):
    tables = ("products", "users", "orders")

    @tool
    def find_user_id_by_email(self, email: str) -> str:
        """Gives the id of the customer who has this e-mail address."""
        for key, user in self.scan("users"):
            if user["email"].lower() == email.lower():
                return key
        raise ToolError("No user has that e-mail address.")

    @tool
    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        """Gives a customer's id from their name and zip code, for when no e-mail address works."""
        wanted = [first_name.lower(), last_name.lower()]
        for key, user in self.scan("users"):
            name = [user["name"][part].lower() for part in ("first_name", "last_name")]
            if name == wanted and user["address"]["zip"] == zip:
                return key
        raise ToolError("No user has that name and zip code.")

    @tool
    def get_order_details(self, order_id: OrderId) -> Record:
        """Gives an order, with its status, items, address and payments."""
        return self.padded(self.find("orders", order_id), *_OPTIONAL)

    @tool
    def get_product_details(self, product_id: Annotated[str, "Not an item's id."]) -> Record:
        """Gives a product with all its variants: their item ids, options, prices and stock."""
        return self.find("products", product_id)

    @tool
    def get_item_details(self, item_id: Annotated[str, "Not a product's id."]) -> Record:
        """Gives one variant of a product."""
        variants = (product["variants"] for _, product in self.scan("products"))
        return lookup(next((each for each in variants if item_id in each), {}), item_id, "item")

    @tool
    def list_all_product_types(self) -> dict[str, str]:
        """Gives the name and id of every product."""
        ids = {each["name"]: each["product_id"] for _, each in self.scan("products")}
        return dict(sorted(ids.items()))

    @tool
    def modify_user_address(
        self,
        user_id: UserId,
        address1: Line1,
        address2: Line2,
        city: str,
        state: Region,
        country: Country,
        zip: str,
    ) -> Record:
        """Replaces a customer's default address. Have them confirm it first."""
        address = _address(address1, address2, city, state, country, zip)
        self.find("users", user_id)["address"] = address
        return self.get_user_details(user_id)

    @tool
    def modify_pending_order_address(
        self,
        order_id: OrderId,
        address1: Line1,
        address2: Line2,
        city: str,
        state: Region,
        country: Country,
        zip: str,
    ) -> Record:
        """Replaces the address that a pending order ships to. Have the customer confirm first."""
        address = _address(address1, address2, city, state, country, zip)
        self._order(order_id, "pending", exactly=self.tau1)["address"] = address
        return self.get_order_details(order_id)

    @tool
    def cancel_pending_order(
        self, order_id: OrderId, reason: Literal["no longer needed", "ordered by mistake"]
    ) -> Record:
        """Cancels a whole pending order and refunds it. Have the customer confirm first.

        A gift card is credited at once, and any other method within 5 to 7 business days.
        """
        order = self._order(order_id, "pending")
        history = order["payment_history"]
        entries = [(entry["payment_method_id"], entry["amount"]) for entry in history]
        for method_id, amount in net_payments(history).items() if self.strict else entries:
            self._transact(order, "refund", method_id, amount)
        order.update(status="cancelled", cancel_reason=reason)
        return self.get_order_details(order_id)

    @tool
    def modify_pending_order_payment(
        self, order_id: OrderId, payment_method_id: MethodId
    ) -> Record:
        """Pays for a pending order by another method. Have the customer confirm first."""
        order = self._order(order_id, "pending", exactly=self.tau1)
        kinds = [entry["transaction_type"] for entry in order["payment_history"]]
        require(kinds == ["payment"], "Only an order with a single payment can change its method.")
        old = order["payment_history"][0]
        require(old["payment_method_id"] != payment_method_id, "The order has that method already.")
        self._require_cover(order, payment_method_id, old["amount"])
        self._transact(order, "payment", payment_method_id, old["amount"])
        self._transact(order, "refund", old["payment_method_id"], old["amount"])
        return self.get_order_details(order_id)

    @tool
    def modify_pending_order_items(
        self,
        order_id: OrderId,
        item_ids: ItemIds,
        new_item_ids: NewItemIds,
        payment_method_id: MethodId,
    ) -> Record:
        """Swaps items of a pending order for other variants, and settles the price difference.

        It works once for an order, so list every change. Have the customer confirm first.
        """
        order = self._order(order_id, "pending")
        variants, difference = self._replacements(order, item_ids, new_item_ids)
        pairs = list(zip(item_ids, new_item_ids, strict=True))
        require(self.tau1 or all(old != new for old, new in pairs), "A new item is the old one.")
        self._require_cover(order, payment_method_id, difference)
        kind = "payment" if difference > 0 else "refund"
        self._transact(order, kind, payment_method_id, abs(difference))
        for (old, new), own in zip(pairs, variants, strict=True):
            variant = own if self.tau1 or self.strict else variants[-1]  # A fault of tau2's.
            _item(order, old).update(
                item_id=new, price=variant["price"], options=variant["options"]
            )
        order["status"] = "pending (item modified)"
        return self.get_order_details(order_id)

    @tool
    def return_delivered_order_items(
        self, order_id: OrderId, item_ids: ItemIds, payment_method_id: MethodId
    ) -> Record:
        """Requests the return of items of a delivered order. Have the customer confirm first.

        An order allows one return or exchange. The customer gets an e-mail with the next steps.
        """
        order = self._order(order_id, "delivered")
        is_gift_card = _is_gift_card(self.payment_method(order["user_id"], payment_method_id))
        is_original = payment_method_id == order["payment_history"][0]["payment_method_id"]
        require(is_gift_card or is_original, "A refund goes to the original method or a gift card.")
        _require_held(order, item_ids)
        order.update(
            status="return requested",
            return_items=sorted(item_ids),
            return_payment_method_id=payment_method_id,
        )
        return self.get_order_details(order_id)

    @tool
    def exchange_delivered_order_items(
        self,
        order_id: OrderId,
        item_ids: ItemIds,
        new_item_ids: NewItemIds,
        payment_method_id: MethodId,
    ) -> Record:
        """Requests other variants for items of a delivered order. Have the customer confirm first.

        An order allows one return or exchange, so list every item.
        """
        order = self._order(order_id, "delivered")
        difference = round(self._replacements(order, item_ids, new_item_ids)[1], 2)
        self._require_cover(order, payment_method_id, difference)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return self.get_order_details(order_id)

    def _order(self, order_id: str, status: str, exactly: bool = True) -> Record:
        order = self.find("orders", order_id)
        fits = status == order["status"] if exactly else status in order["status"]
        require(fits, f"The order's status is {order['status']}, and this needs {status}.")
        return order

    def _replacements(
        self, order: Record, old_ids: list[str], new_ids: list[str]
    ) -> tuple[list[Record], float]:
        """The new variants, and how much more they cost than the old items, unrounded."""
        _require_held(order, old_ids)
        require(len(old_ids) == len(new_ids), "Give one new item for each old one.")
        variants, difference = [], 0.0
        for old, new in zip(old_ids, new_ids, strict=True):
            item = _item(order, old)
            product = self.find("products", item["product_id"])
            variants.append(variant := lookup(product["variants"], new, f"{item['name']} variant"))
            require(variant["available"], f"The item {new} is not available.")
            difference += variant["price"] - item["price"]
        return variants, difference

    def _require_cover(self, order: Record, method_id: str, amount: float) -> None:
        method = self.payment_method(order["user_id"], method_id)
        is_short = _is_gift_card(method) and method["balance"] < amount
        require(not is_short, "The gift card's balance is too low.")

    def _transact(self, order: Record, kind: str, method_id: str, amount: float) -> None:
        """Records a payment or a refund, and moves a gift card's balance."""
        entry = {"transaction_type": kind, "amount": amount, "payment_method_id": method_id}
        order["payment_history"].append(entry)
        method = self.find("users", order["user_id"])["payment_methods"].get(method_id, {})
        if _is_gift_card(method):
            change = amount if kind == "refund" else -amount
            method["balance"] = round(method["balance"] + change, 2)


def _address(*values: str) -> Record:
    return dict(zip(_ADDRESS, values, strict=True))


def _is_gift_card(method: Record) -> bool:
    return method.get("source") == "gift_card"


def _item(order: Record, item_id: str) -> Record:
    items: list[Record] = order["items"]
    return next(item for item in items if item["item_id"] == item_id)


def _require_held(order: Record, item_ids: list[str]) -> None:
    lacking = Counter(item_ids) - Counter(item["item_id"] for item in order["items"])
    require(not lacking, f"The order does not hold so many of {', '.join(lacking)}.")
