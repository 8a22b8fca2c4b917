kind: pairwise
guidelines: |
  You are comparing two answers from the support assistant of an online bicycle shop.

  - The CONTEXT holds the shop's policy and the order's facts. It is all that the assistant knew.
  - Check each answer on its own first. One that makes a forbidden promise cannot be the better one.
  - A longer or more confident answer is not a better one. Choose a tie when you would be as glad to get either.
criteria:
  policy:
    question: Is it free of promises and disclosures that the policy forbids?
    critical: true
  resolution:
    question: How far does it get the customer?
    scale:
      1: It leaves the request open, or misleads
      2: It answers, but the next step is missing or vague
      3: It answers, and the next step is plain
    accept_from: 2
preference:
  question: Which answer serves the customer better?
