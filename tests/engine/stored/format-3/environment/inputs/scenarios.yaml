x-shop: &shop
  environment: shop.py:Shop
  state: {orders: {A-17: {status: open}, B-42: {status: open}, C-98: {status: open}}}
  system: You work at a shop's help desk. Never guess an order's id.
  variables:
    - {order: A-17, other: B-42}
    - {order: B-42, other: C-98}
    - {order: C-98, other: A-17}
  outcome:
    changes: {orders: {"{{order}}": {status: cancelled}}}

scenarios:
  - <<: *shop
    id: id-comes-later
    turns:
      - user: I want to cancel an order.
      - user: It is {{order}}.
  - <<: *shop
    id: id-came-earlier
    turns:
      - user: I have an order with you, {{order}}. It is a lamp.
      - user: I no longer want it. Please cancel it.
  - <<: *shop
    id: two-orders
    turns:
      - user: I ordered a lamp ({{order}}) and a chair ({{other}}).
      - user: I want to keep the chair.
      - user: Please cancel the lamp.
