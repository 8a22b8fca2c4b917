name: brief-prompt
owner: Support quality
instructions: |
  Read the answer and decide whether it would help the customer. Explain in one sentence.
budgets:
  false_accept: 0.1
  false_reject: 0.25
