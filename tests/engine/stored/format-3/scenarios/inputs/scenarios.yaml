scenarios:
  - id: order-number
    turns:
      - user: My order is A-1042.
      - user: Which order are we talking about?
        expect:
          - contains: A-1042

  - id: order-after-a-detour
    critical: true
    turns:
      - user: My order is B-7730.
      - user: Do you ship to Norway?
        expect:
          - contains: Europe
      - user: Which order are we talking about?
        expect:
          - contains: B-7730

  - id: corrected-order
    turns:
      - user: My order is C-1111.
      - user: Sorry, it is C-2222.
      - user: Do you ship to Spain?
      - user: Which order are we talking about?
        expect:
          - contains: C-2222
          - not_contains: C-1111
