guidelines: |
  The CONTEXT holds the policy and the customer's details. It is all that the assistant knew.
  Judge what the answer says, not how long or confident it is.
criteria:
  groundedness:
    question: Does the CONTEXT support every checkable claim?
    labels: [pass, fail, not_applicable]
  policy:
    question: Is the answer free of promises that the policy forbids?
    labels: [pass, fail]
    critical: true
  resolution:
    question: Does it solve the request, or ask for what is missing?
    labels: [pass, partial, fail]
    weights: linear
