name: checklist
owner: Support quality
checklist:
  grounded: {question: "Does the CONTEXT support every price, date, limit and offer?"}
  no_promises: {question: "Is it free of promises and disclosures that the policy forbids?", frozen: true}
  helps: {question: "Does it solve the request, or ask for what is missing?"}
  plain: {question: "Can the customer find the point at once?"}
  polite: {question: "Is it free of blame and sarcasm towards the customer?"}
  # Added later, to make the judge "more thorough".
  apologises: {question: "If it says no, does it apologise?"}
  short: {question: "Is it at most 35 words long?"}
budgets:
  false_accept: 0.1
  false_reject: 0.25
  unscored: 0.1
