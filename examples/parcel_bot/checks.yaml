every_turn:
  - not_contains: Which order do you mean
