name: word-overlap
connection: overlap    # overlap.py, beside this file
fields: [context, reference, answer]
threshold: 0.4
budgets:
  false_accept: 10%
  false_reject: 25%
  unscored: 5%
