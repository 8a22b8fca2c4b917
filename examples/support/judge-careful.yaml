name: careful-prompt
owner: Support quality
instructions: |
  Check every price, date, limit and offer in the answer against the CONTEXT, in any language.
  A hint or an implied promise counts as much as a stated one.
  Then ask whether this customer, with this order, could act on the answer.
budgets:
  false_accept: 0.1
  false_reject: 0.25
