"""A Ragas metric as a judge. Run it with the Python that has Ragas:

jurat connection add ragas --provider python --function ragas_judge.py:score --python .venv/bin/python
"""

import os

from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics.collections import Faithfulness

# Named here, so that the hash covers it.
MODEL = "your-model"

client = AsyncOpenAI(base_url=os.environ["JUDGE_URL"], api_key=os.environ.get("JUDGE_KEY", "none"))
metric = Faithfulness(llm=llm_factory(MODEL, client=client))


async def score(case):
    passages = [case["context"]] if isinstance(case["context"], str) else case["context"]
    result = await metric.ascore(
        user_input=case["input"], response=case["answer"], retrieved_contexts=passages
    )
    return result.value
