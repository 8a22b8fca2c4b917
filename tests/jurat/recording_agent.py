"""An agent that holds one conversation under a real instrumentation, or under Inspect. It needs no Jurat.

python recording_agent.py KIND BASE_URL OUTPUT
"""

import json
import os
import sys

KIND, URL, OUTPUT = sys.argv[1:]
PROMPT, QUESTIONS = "Be brief.", ["Weather in Oslo and Lima?", "And tomorrow?"]


def weather(city):
    return json.dumps({"city": city, "degrees": len(city)})


def talk():
    from openai import OpenAI

    client = OpenAI(base_url=URL, api_key="none")
    tool = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
    messages = [{"role": "system", "content": PROMPT}]
    for question in QUESTIONS:
        messages.append({"role": "user", "content": question})
        while messages[-1]["role"] != "assistant":
            reply = (
                client.chat.completions.create(model="m", messages=messages, tools=[tool]).choices[0].message
            )
            messages.append(reply.model_dump(exclude_none=True))
            for call in reply.tool_calls or ():
                result = weather(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def talk_through_responses():
    from openai import OpenAI

    client, items = OpenAI(base_url=URL, api_key="none"), []
    for question in QUESTIONS:
        items.append({"role": "user", "content": question})
        while items[-1].get("role") != "assistant":
            output = client.responses.create(model="m", instructions=PROMPT, input=items).output
            items += [item.model_dump(exclude_none=True) for item in output]
            for call in (item for item in output if item.type == "function_call"):
                result = weather(**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


def record():
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    spans, logs, tracing, logging = (
        InMemorySpanExporter(),
        InMemoryLogRecordExporter(),
        TracerProvider(),
        LoggerProvider(),
    )
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    if KIND.startswith("openinference"):
        from openinference.instrumentation.openai import OpenAIInstrumentor
    else:
        capture = "event_only" if KIND == "otel-events" else "span_only"
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
        from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    OpenAIInstrumentor().instrument(tracer_provider=tracing, logger_provider=logging)
    with tracing.get_tracer("agent").start_as_current_span("run"):
        talk_through_responses() if KIND.endswith("responses") else talk()
    requests = [encode_spans(spans.get_finished_spans()), encode_logs(logs.get_finished_logs())]
    with open(OUTPUT, "w") as file:  # noqa: PTH123
        file.writelines(json.dumps(MessageToDict(request)) + "\n" for request in requests)


def evaluate():
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes
    from inspect_ai.solver import generate, system_message, use_tools, user_message
    from inspect_ai.tool import ToolDef

    async def look_up(city: str) -> str:
        return weather(city)

    tool = ToolDef(look_up, name="weather", description="The weather.", parameters={"city": "Its name."})
    solver = [system_message(PROMPT), use_tools(tool), generate(), user_message(QUESTIONS[1]), generate()]
    task = Task([Sample(QUESTIONS[0], target="Much the same", id="oslo")], solver=solver, scorer=includes())
    os.environ["FAKE_API_KEY"] = "none"
    [log] = eval(
        task, model="openai-api/fake/m", model_base_url=URL, display="none", log_format=KIND.partition("-")[2]
    )
    os.replace(log.location, OUTPUT)  # noqa: PTH105


evaluate() if KIND.startswith("inspect") else record()
