import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def scripted(monkeypatch, request):
    """Stands in for a large model, whose replies no small one can be made to give.

    Set `sampled`, `extracted`, `reranked` or `generated` to a function of the prompt.
    """
    script = SimpleNamespace(
        # Replies are cached by revision, so each test needs its own.
        provenance={"backend": "server", "model": "scripted", "revision": request.node.nodeid},
        sampled=lambda _: [""],
        extracted=lambda _: "",
        reranked=lambda _: "",
        asked=[],
    )

    def sample(prefix, suffixes, sampling):
        script.asked += suffixes
        if prefix.startswith("Give"):
            return [script.sampled(each) for each in suffixes]
        return [
            [(script.reranked if prefix.startswith("Sort") else script.extracted)(each)] for each in suffixes
        ]

    def generate(prompts, **_):
        script.asked += prompts
        return [
            reply if isinstance(reply, str) else json.dumps(reply) for reply in map(script.generated, prompts)
        ]

    script.sample, script.generate = sample, generate
    monkeypatch.setattr("kgtool.subjects.llm.pipeline_models.open_llm", lambda *_, **__: script)
    monkeypatch.setattr("kgtool.subjects.llm.synthesis.open_llm", lambda *_, **__: script)
    return script
