"""A DeepEval metric as a judge. Run it with the Python that has DeepEval:

jurat connection add deepeval --provider python --function deepeval_judge.py:score --python .venv/bin/python
"""

import os

from deepeval.metrics import AnswerRelevancyMetric
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase

# Named here, so that the hash covers it.
MODEL = "your-model"

model = LocalModel(model=MODEL, base_url=os.environ["JUDGE_URL"], api_key=os.environ.get("JUDGE_KEY", "none"))


async def score(case):
    metric = AnswerRelevancyMetric(model=model)
    await metric.a_measure(LLMTestCase(input=case["input"], actual_output=case["answer"]))
    return {"score": metric.score, "explanation": metric.reason}
