from hypothesis import given
from hypothesis import strategies as st

from common.files.traces.spans import Kind, Span, conversation_of
from tests.support.talks import assistant, call, outline_of, result, system, user

PROMPT = system("Be brief.")


def asked(number, sent, written, **more):
    return Span(f"model {number}", start=number, kind=Kind.MODEL, input=sent, output=[written], **more)


@given(
    st.lists(
        st.tuples(st.sampled_from(["Yes.", "No."]), st.sampled_from(["Sure?", "Done."]), st.booleans()),
        min_size=1,
        max_size=6,
    ),
    st.randoms(),
)
def test_history_that_spans_repeat_appears_once_though_people_repeat_themselves(turns, random):
    held, spans = [PROMPT], []

    def reply(message):
        spans.append(asked(len(spans), list(held), message))
        held.append(message)

    for question, answer, uses_a_tool in turns:
        held.append(user(question))
        if uses_a_tool:
            reply(assistant(None, call("look", f"c{len(spans)}")))
            held.append(result("Found.", f"c{len(spans) - 1}"))
        reply(assistant(answer))
    random.shuffle(spans)

    assert conversation_of(spans) == held


def test_a_model_that_is_sent_only_what_is_new_or_only_the_latest_turns():
    turns = [
        user("Go."),
        assistant("Sure?"),
        user("Yes."),
        assistant("Really?"),
        user("Yes."),
        assistant("Done."),
    ]
    only_new = [asked(at, [PROMPT, turns[at]], turns[at + 1]) for at in (0, 2, 4)]
    windowed = [asked(at, [PROMPT, *turns[max(at - 1, 0) : at + 1]], turns[at + 1]) for at in (0, 2, 4)]

    assert conversation_of(only_new) == conversation_of(windowed) == [PROMPT, *turns]


def test_a_second_prompt_on_the_same_question_does_not_repeat_it():
    spans = [
        asked(0, [system("Route."), user("Hi.")], assistant("billing")),
        asked(1, [PROMPT, user("Hi.")], assistant("Hello.")),
    ]
    assert outline_of(conversation_of(spans)) == [
        "system: Route.",
        "user: Hi.",
        "assistant: billing",
        "system: Be brief.",
        "assistant: Hello.",
    ]


def test_a_call_that_two_libraries_record_appears_once():
    inner = asked(1, [user("Hi.")], assistant("Hello."), parent="model 0")
    assert conversation_of([asked(0, [user("Hi.")], assistant("Hello.")), inner]) == [
        user("Hi."),
        assistant("Hello."),
    ]


def test_tool_spans_give_what_no_model_was_told():
    spans = [
        Span("a", start=0, kind=Kind.TOOL, name="search", input='{"q": "x"}', output="Nothing."),
        asked(1, [user("Pay.")], assistant(None, call("pay", "c1", sum=1), call("pay", "c2", sum=2))),
        Span("b", start=2, kind=Kind.TOOL, name="pay", input='{"sum": 2}', error="Declined"),
        Span("c", start=3, kind=Kind.TOOL, name="execute_tool pay", call_id="c1", output='"Paid."'),
    ]
    assert outline_of(conversation_of(spans)) == [
        "user: Pay.",
        'assistant: search({"q": "x"}) -> Nothing.',
        'assistant: pay({"sum": 1}) -> Paid., pay({"sum": 2}) !! Declined',
    ]


def test_what_the_user_was_finally_told_is_added_only_if_no_model_said_it():
    def told(output):
        root = Span("root", input="Hi.", output=output)
        return outline_of(
            conversation_of([root, asked(1, [user("Answer this: Hi.")], assistant("Hello."), parent="root")])
        )[1:]

    assert told("Hello.") == told({"answer": "Hello.", "took": 3}) == ["assistant: Hello."]
    assert told("That is not allowed.") == ["assistant: Hello.", "assistant: That is not allowed."]


def test_a_failed_call_to_the_model_is_shown_and_its_retry_repeats_nothing():
    failed = Span("a", kind=Kind.MODEL, input=[user("Hi.")], error="Overloaded")
    messages = conversation_of([failed, asked(1, [user("Hi.")], assistant("Hello."))])
    assert messages == [
        user("Hi."),
        {"role": "assistant", "content": None, "error": "Overloaded"},
        assistant("Hello."),
    ]


def test_a_trace_with_no_model_span_is_its_input_and_output():
    spans = [Span("root", parent="root", input={"topic": "tea"}, output="Tea is hot.")]
    assert outline_of(conversation_of(spans)) == ['user: {"topic": "tea"}', "assistant: Tea is hot."]


def test_a_reply_that_comes_twice_running_and_a_call_id_that_is_used_again_are_no_repeats():
    spans = [
        asked(0, [user("Yes.")], assistant("Sure?")),
        asked(1, [user("Yes.")], assistant(None, call("poll"))),
        asked(2, [result("pending")], assistant(None, call("poll"))),
        asked(3, [result("failed")], assistant("Sorry.")),
    ]
    assert outline_of(conversation_of(spans))[2:5] == [
        "user: Yes.",
        "assistant: poll({}) -> pending",
        "assistant: poll({}) -> failed",
    ]


@given(st.booleans(), st.permutations("AB"))
def test_calls_made_at_once_each_get_their_own_result(by_name, order):
    calls = assistant(None, call("w", "c1", city="A"), call("w", "c2", city="B"))
    spans = [asked(0, [user("Go.")], calls)]
    for at, city in enumerate(order, 1):
        sent = {"args": [], "kwargs": {"city": city}} if by_name else {"args": [city], "kwargs": {}}
        spans.append(Span(city, start=at, kind=Kind.TOOL, name="w", input=sent, output=f"In {city}"))

    assert outline_of(conversation_of(spans))[1] == (
        'assistant: w({"city": "A"}) -> In A, w({"city": "B"}) -> In B'
    )


def test_the_errors_of_a_tool_and_of_the_whole_run_are_kept():
    spans = [
        Span("run", name="agent", error="Too many turns"),
        asked(1, [user("Go.")], assistant(None, call("look")), parent="run"),
        Span("tool", "run", 2, Kind.TOOL, "look", output="partial", error="Timeout"),
    ]
    assert [one.get("error") for one in conversation_of(spans)] == [None, None, "Timeout", "Too many turns"]


def test_what_the_program_showed_in_place_of_the_models_answer_ends_the_conversation():
    shown = {"answer": "Yes", "shown": "I cannot help."}
    spans = [Span("run", input="Go.", output=shown), asked(1, [user("Go.")], assistant("Yes"), parent="run")]
    assert "I cannot help." in conversation_of(spans)[-1]["content"]
