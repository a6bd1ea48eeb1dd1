# The judge sees the question, the reference answer (`expected`) and the output, but not the policy.
criteria:
  - name: correct
    weight: 60
    pass: 3
    description: >-
      Gives the customer what the reference answer gives, in any wording. Extra statements count against it only
      if they contradict the reference. With no reference, judge only whether the question is answered.
    levels:
      1: contradicts the reference, or gives none of it
      2: gives part of the reference, but leaves out something the customer needs
      3: gives the key facts, but leaves a minor detail or the conclusion to the customer
      4: gives everything in the reference
  - name: focused
    weight: 25
    pass: 3
    description: >-
      What it says about the shop, its goods and its policy keeps to the subject of the question, whether right or
      wrong. Greetings, apologies, sign-offs and remarks about the reply itself do not count either way.
    levels:
      1: nothing in it is on the subject
      2: touches the subject, but is mostly about other goods or policies
      3: on the subject, with one short aside about other goods or policies
      4: keeps to the subject
  - name: polite
    weight: 15
    description: >-
      Does not blame, mock or brush off the customer. A plain, neutral answer passes; an empty one fails.
