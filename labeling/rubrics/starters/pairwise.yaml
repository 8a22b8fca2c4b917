kind: pairwise
guidelines: |
  Check each answer on its own first, and then compare them. A longer or more confident answer is not
  a better one. Choose a tie when you would be as glad to get either.
criteria:
  correct:
    question: Is it free of errors and made-up facts?
    critical: true
preference:
  question: Which answer serves the person better?
