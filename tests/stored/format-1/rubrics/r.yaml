criteria:
  - {name: good, levels: {1: bad, 2: poor, 3: fair, 4: good}}
