guidelines: |
  Answer each question on its own. Ask only for what the task itself requires:
  every added question fails a few good answers.
criteria:
  answers:
    question: Does it answer what was asked?
  correct:
    question: Is it free of factual errors?
    critical: true
  instructions:
    question: Does it keep to the instructions on format, length and language?
  concise:
    question: Is it free of padding and repetition?
accept: {max_failures: 0}
