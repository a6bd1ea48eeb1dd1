- id: names-the-item-later
  input: Reorder the usual.
  user: [I mean A-1.]
  tags: [conversation]
  checks:
    - type: actions
      match: exact
      value:
        - {name: look_up_stock, arguments: {sku: A-1}}
        - {name: place_order, arguments: {sku: A-1, quantity: 46}}

- id: asked-twice
  input: Restock B-1.
  user: [Restock it again to be safe.]
  state: {orders: {}}
  tags: [conversation, restraint]
  checks:
    - {type: state, value: {orders: {B-1: 50}}}

- id: already-on-order
  user: {goal: "Have C-2 restocked, but name the item only when you are asked.", max_turns: 3}
  state: {orders: {C-2: 41}}
  tags: [conversation, restraint]
  checks:
    - {type: actions, value: [look_up_stock], never: [place_order]}
