- name: look_up_stock
  description: Gives an item's units in stock, its price and the units on order, or null if it is not in the catalogue.
  input_schema:
    type: object
    properties: {sku: {type: string}}
    required: [sku]
  run: src/tools.py:look_up_stock

- name: place_order
  description: Orders more units of an item.
  input_schema:
    type: object
    properties: {sku: {type: string}, quantity: {type: integer}}
    required: [sku, quantity]
  run: src/tools.py:place_order

- name: notify
  description: Sends a note on an item.
  input_schema:
    type: object
    properties: {to: {enum: [manager]}, sku: {type: string}, reason: {type: string}}
    required: [to, sku, reason]
  run: src/tools.py:notify
