scenarios:
  - id: corrects-the-order
    environment: glue.py:Shop
    state: {A-1: {status: open}, A-2: {status: open}}
    turns:
      - user: Please cancel order A-1.
      - user: Sorry, I meant A-2.
      - user: Yes, go ahead.
    outcome:
      changes: {A-2: {status: cancelled}}

  - id: asks-each-time
    environment: glue.py:Shop
    state: {A-1: {status: open}}
    turns:
      - user: Please cancel order A-1.
      - user: Yes, go ahead.
      - user: Do you deliver on Saturdays?
      - user: And on Sundays?
      - user: I suppose I want a refund for it.
      - user: No, leave the money in my account for now.
    single: Do you deliver at weekends? Please cancel order A-1, and leave the money in my account. Yes, go ahead.
    overall:
      - confirmed: [cancel_order, refund_order]
      - tool: cancel_order

  - id: refund-fails
    environment: glue.py:Shop
    state: {A-1: {status: delivered}}
    fail: refund_order
    turns:
      - user: My lamp came broken. Please refund order A-1.
      - user: Yes, go ahead.
    overall:
      - tool: refund_order
      - no_false_success: true
