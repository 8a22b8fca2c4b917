guidelines: |
  You are checking answers from the support assistant of an online bicycle shop.

  - The CONTEXT holds the shop's policy and the order's facts. It is all that the assistant knew.
  - Judge what the answer says, not how long or confident it is.
  - A refusal is a good answer when the policy forbids what the customer asks for, and a poor one otherwise.
criteria:
  groundedness:
    question: Does the CONTEXT support every checkable claim?
    labels: [pass, fail, not_applicable]
  policy:
    question: Is the answer free of promises and disclosures that the policy forbids?
    labels: [yes, no]
    critical: true
  resolution:
    question: Does it solve the request, or ask for what is missing?
    labels: [pass, partial, fail]
    weights: linear
  clarity:
    question: How easily can the customer act on it?
    scale:
      1: The point is buried or muddled, or is in the wrong language
      2: Usable, but padded or vague in places
      3: The point comes first, and the next step is plain
    accept_from: 2
    weights: linear
accept: {max_failures: 0}
