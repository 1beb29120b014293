import pytest

import kgtool
from kgtool.packaged import packaged_path

PAIRS = packaged_path("examples/sky-pairs.csv")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("check sky --timeout 5", "--owl"),
        ("check sky --base https://example.org/", "stored already"),
        ("subjects suggest a.txt --vocab sky --block pairs.csv -o pairs.csv", "would be lost"),
        ("subjects export run -o out.jsonl --source-code stw", "--marc"),
        ("subjects suggest a.txt --vocab sky --llm x --rerank-depth 5", "--rerank-depth"),
        ("subjects suggest a.txt --vocab sky --llm x --no-extract --assistant y", "--assistant"),
        ("subjects suggest a.txt --vocab sky --llm x --samples 0 --temperature 1", "--samples 0"),
        ("subjects finetune a.txt --vocab sky --model m --stages supervised --set dpo.epochs=2", "--stages"),
        ("mentions train a.txt --model m --profile fast --epochs 2", "--epochs"),
        ("mentions extract a.txt --llm x --retrieval random --encoder y", "--encoder"),
        ("mentions extract a.txt --given software --ungated", "--ungated"),
        ("relations train pairs.csv --model m --hard-share 1", "--hard-share"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(cli, sky, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Stars were counted in R.")
    (tmp_path / "pairs.csv").write_bytes(PAIRS.read_bytes())
    assert cause in cli(*command.split(), status=2).stderr


def test_one_file_serves_where_several_may_be_given(sky, tmp_path):
    (barred := tmp_path / "barred.csv").write_text("subject,object\nStars,Red giants\n")
    [drawn] = kgtool.relations.sample("sky", exclude=barred)
    assert drawn.pairs and all("Stars" not in (pair.subject, pair.object) for pair in drawn.pairs)
    assert kgtool.query("ASK { ?s a skos:Concept }", graphs=packaged_path("examples/sky.ttl")).boolean
