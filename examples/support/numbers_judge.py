"""A judge that needs no model: is every number of the answer in its context?

It answers a criterion that is named `faithful`.

jurat connection add numbers --provider python --function numbers_judge.py:check
"""

import re


def check(case):
    known = set(re.findall(r"\d+", str(case["context"])))
    made_up = [number for number in re.findall(r"\d+", case["answer"]) if number not in known]
    if made_up:
        return {"faithful": "no", "explanation": f"The context does not have {made_up[0]}."}
    return {"faithful": "yes", "explanation": "Every number is in the context."}
