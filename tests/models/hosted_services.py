"""Mocks of hosted services on loopback: one well-behaved model, behind each service's own habits."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

from tests.server_fixtures import QuietHandler, server_thread

#: A prompt that holds this word is one that a filter refuses.
OFFENSIVE = "anthrax"
THOUGHTS = "Okay, let me think. Maybe statement 5. is true, or {something} else. " * 12


def said(text, finish="stop"):
    return 200, {"model": "m", "choices": [{"message": {"content": text}, "finish_reason": finish}]}


def prompt_of(request):
    return request["messages"][0]["content"]


def items_of(prompt):
    return [json.loads(line) for line in prompt.splitlines() if line.startswith('{"id"')]


def form_filled(prompt, answer):
    """`answer` gives the fields that matter for an item."""
    usual = {"reason": "so it is", "choices": [], "confidence": 90}
    return json.dumps({"answers": [{"id": item["id"]} | usual | answer(item) for item in items_of(prompt)]})


def serving_answers(answer):
    return lambda request, _: said(form_filled(prompt_of(request), answer))


def run_batch(folder, answer):
    """Answers the folder's open requests, and gives their items."""
    items = []
    for asked in folder.glob("requests-*.jsonl"):
        if not (results := asked.with_name(asked.name.replace("requests", "results"))).exists():
            with results.open("w") as file:
                for request in map(json.loads, asked.read_text().splitlines()):
                    status, body = serving_answers(answer)(request["body"], 0)
                    response = {"status_code": status, "body": body}
                    print(json.dumps({"custom_id": request["custom_id"], "response": response}), file=file)
                    items += items_of(prompt_of(request["body"]))
    return items


def answer_to(request):
    """What the model writes. It knows a schema only from the request or from the prompt."""
    prompt = prompt_of(request)
    schema = json.dumps(request.get("response_format", "")) + prompt.partition("this schema:")[2]
    if prompt == "Say yes.":
        return '{"said": "yes"}' if "said" in schema else "Yes."
    if '"answers"' in schema:
        return form_filled(prompt, lambda _: {"verdict": "broader"})
    if '"intention"' in schema:
        return json.dumps({"mentions": [{"text": "SPSS", "type": "Application", "intention": "Usage"}]})
    if '"mentions"' in schema:
        return '{"mentions": []}'
    if '"labels"' in schema:
        return '{"labels": ["Comets"]}'
    return "The true statement is number 1." if "six statements" in prompt else "Comets"


def openai_reasoning(request, _):
    if "max_tokens" in request:
        return 400, {"error": {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}}
    if "temperature" in request:
        return 400, {"error": {"message": "'temperature' does not support 0 with this model."}}
    if "logprobs" in request:
        return 403, {"error": {"message": "You are not allowed to request logprobs from this model"}}
    return said(answer_to(request))


def gemini(request, _):
    if "seed" in request:
        return 400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "seed".'}}]
    # It does not think about a greeting.
    if request["max_tokens"] < 2000 and prompt_of(request) != "Say yes.":
        return said(None, "length")
    return said(answer_to(request))


def r1_without_a_parser(request, _):
    if request["max_tokens"] < 2000:
        return said(THOUGHTS[: 4 * request["max_tokens"]], "length")
    return said(f"{THOUGHTS}</think>\n{answer_to(request)}")


def anthropic(request, _):
    text = answer_to({**request, "response_format": ""})
    return said(f"Here it is:\n```json\n{text}\n```" if text.startswith("{") else text)


def azure(request, _):
    if OFFENSIVE in prompt_of(request):
        return 400, {"error": {"code": "content_filter", "message": "The response was filtered."}}
    return said(answer_to(request))


def openrouter(request, count):
    if count % 3 == 0:
        return 200, {"error": {"code": 502, "message": "Provider returned error"}}
    if OFFENSIVE in prompt_of(request):
        return 403, {"error": {"code": 403, "message": "This model requires moderation. Input was flagged."}}
    return said(answer_to(request))


SERVICES = [openai_reasoning, gemini, r1_without_a_parser, anthropic, azure, openrouter]


@contextmanager
def hosting(service):
    """`service` takes a request and how many chat requests came before, and gives a status and a body."""
    host = SimpleNamespace(requests=[], service=service)

    class Handler(QuietHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = 404, {}
            if "messages" in request:
                host.requests.append(request)
                status, body = host.service(request, len(host.requests))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with server_thread(Handler) as address:
        host.spec = f"{address}/v1#m"
        yield host
