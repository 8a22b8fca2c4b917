guidelines: |
  Compare the answer with the REFERENCE. Other wording is fine; other facts are not.
  Take one point off for padding: sentences that repeat, or that add nothing which was asked for.
  Replace the examples below with some from your own field.
criteria:
  accuracy:
    question: How accurate is the answer against the REFERENCE?
    scale:
      1: The main point is wrong
      2: Partly right, with an error that would mislead
      3: The main point is right, but something that matters is wrong or missing
      4: Right, but for a detail that changes nothing
      5: Right and complete
    accept_from: 4
    weights: quadratic
    anchors:
      - score: 1
        answer: A leap year has 364 days.
        why: The reference says 366.
      - score: 5
        answer: A leap year has 366 days, since February gains one.
        why: It agrees with the reference, and adds nothing false.
