guidelines: |
  Check the answer against the CONTEXT alone. A claim that is true but not in the passages is unsupported.
  Saying that the passages do not hold the answer is right when they do not.
criteria:
  supported:
    question: Does the CONTEXT support every factual claim in the answer?
    critical: true
  relevant:
    question: Does the answer address what was asked?
  complete:
    question: Does it use what the CONTEXT offers to answer in full?
    labels: [pass, partial, fail]
    weights: linear
