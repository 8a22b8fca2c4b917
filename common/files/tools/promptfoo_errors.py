"""Telling a promptfoo assertion that could not be made from one that failed.

promptfoo counts both as fails. Its newest versions mark some of the first kind with `graderError`, and
otherwise only the reason tells. The wordings are those in its source, at versions 0.100, 0.120 and 0.126.
"""

import re

# An assertion's code crashed, or is misconfigured.
_CRASHED = re.compile(
    r"""(?:Python|Ruby)\ code\ execution\ failed: | Custom\ function\ threw\ error: | Webhook\ error:
    | Invalid\ regex\ pattern: | METEOR\ assertion\ requires | Scoring\ function\ error:""",
    re.VERBOSE,
)
# The grader replied, but with no grade.
_NO_GRADE = (
    r"No (?:output|embedding|classification scores returned)\Z",
    r"Embedding not found\Z",
    r"Unknown error fetching (?:similarity|embeddings|classification)",
    r"Could not extract (?:JSON from \S+ response|context-faithfulness statements)",
    r"Could not parse context-faithfulness verdicts",
    r"Could not perform remote grading:",
    r"(?:\S+|Model grader) produced (?:a )?malformed response",
    r"Error parsing output:",
    r"Factuality checker output did not match expected format:",
    r"Invalid (?:category value|select-best verdict|similarity score):",
    r"LLM does not propose any evaluation step",
    r"LLM-proposed evaluation (?:result|steps) ",
    r"G-Eval (?:result (?:has invalid|score \S+ is outside)|steps response |\w+ call to )",
    r"Search rubric evaluation failed:",
    r"Unsupported metric:",
    r"Provider \S+ only supports cosine similarity",
)
_PROVIDER = (
    r"(?:Anthropic|Azure|Bedrock|Claude|Cohere|Embedding|Gemini|Google|Llama|Moderation|Ollama|OpenAI"
    r"|SageMaker|Vertex|x\.ai|xAI)(?: (?:[A-Z]\w+|embedding)){0,2}"
)
# The call to the grader failed, and its provider's message stands as the reason.
_NO_REPLY = (
    rf"(?:{_PROVIDER} )?API (?:call |(?:post )?response |invoke model |validation )?error(?::| [\d(])",
    rf"(?:{_PROVIDER} (?:threw |request )?|Service |request |(?:HTTP|Webhook) (?:call|response) )error:",
    rf"(?:{_PROVIDER} )?API key (?:is not set|not found|is required)\.",
    r"Anthropic LLM rubric grader - ",
    r"Content was blocked due to safety settings:",
    r"API (?:returned invalid JSON response|did not return any candidate responses)",
    r"Rate limit exceeded(?::|\. Please)",
    r"Malformed response data:",
    r"Error (?:parsing response|polling run status|processing run results|finalizing response):",
    r"Error (?:calling [\w ]+ (?:SDK|app-server)|in [\w ]+ API call):",
    r"Failed to (?:call Vertex AI|invoke agent|process response|parse embedding response as JSON):",
    r"Thread run failed(?: with status)?:",
    r"Run polling timed out after",
    r"No (?:output found in response:|embedding found in |response body returned from )",
    r"Invalid (?:moderation response:|response from API\Z)",
    r"Response was blocked with finish reason:",
    r"Request (?:aborted\Z|timed out after \d)",
)
_GRADER_FAILED = re.compile("|".join((*_NO_GRADE, *_NO_REPLY)))
# Their reasons are the user's own words, in which "No output" is a true rejection.
_CODE = ("javascript", "python", "ruby", "webhook")


def has_crashed(reason: str) -> bool:
    return _CRASHED.match(reason) is not None


def is_error(assertion_type: str, reason: str) -> bool:
    if has_crashed(reason):
        return True
    return assertion_type.removeprefix("not-") not in _CODE and _GRADER_FAILED.match(reason) is not None
