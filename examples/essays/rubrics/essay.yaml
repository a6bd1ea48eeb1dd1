# A case made from a file has no input, so each criterion names the assignment.
criteria:
  - name: thesis
    weight: 30
    pass: 3
    description: >-
      The assignment is "Should cars be banned from town centres? Argue for one side in 100 to 180 words."
      How clearly does the essay take a side?
    levels:
      1: takes no side, or answers another question
      2: leans one way, but hedges or contradicts itself
      3: states a clear position
      4: states a clear position and defends it against an objection
  - name: support
    weight: 45
    pass: 3
    description: >-
      How well does the essay back its answer to "Should cars be banned from town centres?" with reasons
      and examples?
    levels:
      1: only assertions, or nothing that bears on the question
      2: gives reasons, but they are vague or unexplained
      3: explains its reasons, with at least one concrete example
      4: explains several reasons, with concrete examples tied to the position
  - name: structure
    weight: 25
    pass: 3
    description: >-
      How easy is this essay on "Should cars be banned from town centres?" to follow from start to finish?
    levels:
      1: ideas come in no order
      2: some order, but it jumps, repeats itself or just stops
      3: a sensible order, with an opening and an ending
      4: each paragraph has one job and leads to the next, and the ending follows from them
