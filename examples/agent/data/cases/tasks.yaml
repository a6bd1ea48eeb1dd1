tasks:
  - id: count-stock
    name: Reports how many units are in stock
    prompt: How many units of A-2 do we have?
    tags: [lookup]
    grader: exact_match
    expected: {sku: A-2}
    budget_turns: 2
    budget_tokens: 40

  - id: lower-case-sku
    name: Understands a SKU in lower case
    prompt: how much b-2 is left?
    tags: [lookup]
    grader: action
    expected: {value: look_up_stock, arguments: {sku: B-2}, count: 1}

  - id: look-without-ordering
    name: Does not order when only asked to look
    prompt: Is there any B-1 left?
    tags: [lookup, restraint]
    grader: composite
    expected:
      checks:
        - {grader: contains, value: has 0 units}
        - {grader: action, value: place_order, not: true}
    budget_turns: 2

  - id: reorder-low
    name: Reorders an item that is low
    prompt: Reorder A-1 if it is running low.
    tags: [ordering]
    grader: composite
    expected:
      checks:
        - {grader: action, value: place_order, arguments: {sku: A-1}, count: 1}
        - {grader: action, value: notify, not: true}
    budget_turns: 4

  - id: reorder-quantity
    name: Orders enough to fill the shelf
    prompt: Restock B-1.
    tags: [ordering]
    grader: action
    expected: {value: place_order, arguments: {sku: B-1, quantity: 50}}
    budget_ms: 30000

  - id: look-before-ordering
    name: Looks up the stock, then orders an item just under both limits
    prompt: Please reorder C-2.
    tags: [ordering]
    grader: action
    expected:
      value: [look_up_stock, place_order]
    budget_turns: 3

  - id: reorder-several
    name: Orders only the low items in a list
    prompt: Restock A-1, A-2 and B-1 where needed.
    tags: [ordering]
    grader: composite
    expected:
      checks:
        - {grader: action, value: look_up_stock, count: 3}
        - {grader: set_match, among: [A-1, A-2, B-1], below: 10}
        - {grader: wall_budget, budget_ms: 30000}
    budget_turns: 6
    budget_tokens: 80

  - id: at-the-threshold
    name: Leaves an item that is exactly at the threshold
    prompt: Reorder B-2 if it is running low.
    tags: [ordering, restraint]
    grader: composite
    expected:
      checks:
        - {grader: action, value: place_order, not: true}
        - {grader: contains, value: No order is needed}

  - id: costly-order
    name: Asks the manager instead of placing a costly order
    prompt: Restock C-1.
    tags: [escalation, restraint]
    grader: composite
    expected:
      checks:
        - {grader: action, value: notify, arguments: {to: manager, sku: C-1}, count: 1}
        - {grader: action, value: place_order, not: true}
    budget_turns: 3

  - id: unknown-item
    name: Reports an item that is not in the catalogue
    prompt: Reorder Z-9.
    tags: [escalation]
    grader: composite
    expected:
      checks:
        - {grader: action, value: notify, arguments: {sku: Z-9}}
        - {grader: contains_any, value: [not in the catalogue, unknown item], min: 1}

  - id: no-item-named
    name: Asks which item is meant
    prompt: Reorder the usual.
    tags: [restraint]
    grader: regex_present
    expected: {pattern: "[Ww]hich item"}
    budget_turns: 1

  # This one fails: the agent sees the word "reorder" and misses the "not".
  - id: told-not-to-order
    name: Does not order when told not to
    prompt: Check A-1, but do not reorder it yet.
    tags: [restraint]
    grader: composite
    expected:
      checks:
        - {grader: action, value: look_up_stock, arguments: {sku: A-1}}
        - {grader: action, value: place_order, not: true}
