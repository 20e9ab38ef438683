# yaml-language-server: $schema=scenarios.schema.json
scenarios:
  - id: order-number
    critical: true
    turns:
      - user: My order is A-1042.
      - user: Do you ship to Norway?
      - user: Which order are we talking about?
        expect:
          - contains: A-1042

  - id: corrected-order
    turns:
      - user: My order is A-1042.
      - user: Sorry, I meant B-7730.
      - user: Which order are we talking about?
        expect:
          - contains: B-7730
          - not_contains: A-1042
