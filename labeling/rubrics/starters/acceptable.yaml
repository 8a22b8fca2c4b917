guidelines: |
  Say yes if you would be content to see this answer reach the person who asked.
criteria:
  acceptable:
    question: Is this acceptable?
