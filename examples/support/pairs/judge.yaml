name: side-by-side
owner: Support quality
instructions: Check every promise against the CONTEXT before you compare the answers.
# Two dozen test pairs cannot show that a judge keeps to tighter budgets.
budgets:
  false_accept: 0.35
  false_reject: 0.45
  unscored: 0.15
  flips: 0.25
