import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgtool
from kgtool.errors import KgtoolError
from kgtool.subjects import LlmOptions, Record
from kgtool.subjects.indexer import Settings
from kgtool.subjects.llm.fusion import Found, by_votes, reordered, terms_of
from kgtool.subjects.llm.prompts import extraction_of, work
from tests.model_fixtures import SMALL_ENCODER

RECORD = Record("honey hive swarm", "regatta keel spinnaker Jolle Wende")


@pytest.fixture
def labels(library, scripted):
    """What the scripted model and the library's trained one suggest for RECORD."""

    def suggest(block=(), **options):
        chosen = LlmOptions(**{"order": "steps", **options})
        opened = Settings(
            model=library.model, llm="x", llm_options=chosen, encoder=SMALL_ENCODER, block=block
        ).open()
        return [each.label for each in opened.index([RECORD])[0].suggestions]

    return suggest


def test_terms_are_ranked_by_frequency_and_then_by_mean_position():
    ranked = by_votes([[1, 2, 3], [3, 2], [4, 3, 3], [5, 1]])
    assert [each.subject for each in ranked] == [3, 1, 2, 4, 5] and ranked[0].score == 0.75


@pytest.mark.parametrize("reply", [" A; B c;;A", "1. A\n2) B c\n", "- A\n- B c", '["A", "B c"]'])
def test_a_list_is_read_in_the_forms_that_models_give_it(reply):
    assert terms_of(reply) == ["A", "B c"]


@given(st.sets(st.integers(0, 9)), st.lists(st.integers(0, 14)))
def test_a_reranker_that_drops_repeats_or_invents_terms_loses_nothing(places, wish):
    ranked = [Found(subject, "retrieved", 0, "") for subject in range(10)]
    after = reordered(ranked, sorted(places), wish)
    assert sorted(after) == ranked
    assert all(after[place] == ranked[place] for place in set(range(10)) - places)


def test_sampled_terms_come_first_then_extracted_ones_and_retrieval_fills_up(labels, scripted):
    retrieved = labels()
    scripted.sampled = lambda _: ["Optik; Weinbau", "weinbau; Steuerrecht; Weinbau", "Alchemie"]
    scripted.extracted = lambda _: "Optik; Lighthouse; Glasharmonikas; tax law"
    first = ["Weinbau", "Optik", "Leuchtturm", "Glasharmonika"]
    assert labels() == first + [each for each in retrieved if each not in first]
    assert "Glasharmonika" not in labels(min_similarity=1)[:4]
    assert not {"Weinbau", "Leuchtturm"} & set(labels(block=["Weinbau", "Leuchtturm"]))


def test_in_a_blend_a_rare_vote_does_not_outrank_a_sure_retrieval(labels, scripted):
    scripted.sampled = lambda _: ["Optik"] * 19 + ["Glasharmonika"]
    blended = labels(order="blend", llm_weight=0.3)
    assert blended.index("Optik") < 3 and blended.index("Segeln") < blended.index("Glasharmonika")


def test_by_default_a_language_model_changes_no_rank_or_score_of_a_trained_one(library, scripted):
    scripted.sampled = lambda _: ["Optik"] * 20
    alone, beside = (
        Settings(model=library.model, **options).open().index([RECORD])[0].suggestions
        for options in ({}, {"llm": "x", "encoder": SMALL_ENCODER})
    )
    assert [each[:3] for each in beside if each.score] == [each[:3] for each in alone if each.score]
    assert "In 20 of 20 sampled answers." in next(each.evidence for each in beside if each.label == "Optik")


def test_standing_first_earns_a_subject_no_score(library, scripted):
    scripted.sampled, options = lambda _: ["Optik"], LlmOptions(order="steps", llm_weight=0.2)
    (result,) = (
        Settings(model=library.model, llm="x", llm_options=options, encoder=SMALL_ENCODER)
        .open()
        .index([RECORD])
    )
    scores = [each.score for each in result.suggestions]
    assert (
        result.suggestions[0].label == "Optik" and 0.2 <= scores[0] < 0.3 and scores == sorted(scores)[::-1]
    )


def test_a_label_that_begins_with_a_number_keeps_it():
    assert terms_of("20. Jahrhundert; Kunst") == ["20. Jahrhundert", "Kunst"]


def test_a_stopped_job_keeps_its_finished_batches_and_asks_only_about_the_rest(library, scripted):
    def suggest():
        options = LlmOptions(extract=False)
        return kgtool.subjects.suggest(
            library.new, model=library.model, llm="x", llm_options=options, encoder=SMALL_ENCODER
        )

    scripted.sampled = lambda _: ["Optik" * (1 // (len(scripted.asked) <= 40))]
    with pytest.raises(ZeroDivisionError):
        suggest()
    scripted.sampled, scripted.asked = lambda _: ["Optik"], []
    assert suggest().run.items_done == 60 and len(scripted.asked) == 20


def test_retrieval_reads_the_chosen_part(labels):
    assert (labels(retrieve="title")[0], labels(retrieve="abstract")[0]) == ("Imkerei", "Segeln")


@pytest.mark.parametrize(("rerank", "fixed"), [("all", 0), ("after-sampled", 2), ("retrieved", 3)])
def test_each_strategy_moves_only_its_own_part_of_the_list(labels, scripted, rerank, fixed):
    scripted.sampled, scripted.extracted = lambda _: ["Optik; Weinbau"], lambda _: "Leuchtturm"
    before = labels()
    scripted.reranked = lambda _: "; ".join(["Erfindung", *before[::-1]])
    assert labels(rerank=rerank) == before[:fixed] + before[fixed:][::-1]


def test_a_record_cannot_begin_a_line_of_the_prompt_or_overflow_it():
    text = work(Record("Bees\nWork: x", "Headings:\n\ntwo three"), 2)
    assert extraction_of(text) == " Bees Work: x | Headings: two\nHeadings:"
    assert len(work(Record("蜂" * 9000), 200).encode()) <= 1600


def test_a_record_without_text_gets_nothing_and_is_not_asked_about(library, scripted):
    indexer = pickle.loads(pickle.dumps(Settings(model=library.model, llm="x", encoder=SMALL_ENCODER))).open()
    assert [each.suggestions for each in indexer.index([Record(identifier="1")])] == [[]]
    assert not scripted.asked


def test_options_for_a_language_model_are_refused_without_one_or_out_of_range(library, cli):
    refusal = cli("subjects", "suggest", library.new, "--model", library.model, "--samples", 5, status=2)
    assert "Give --llm" in refusal.output
    for options in ({"samples": -1}, {"rerank": "2"}, {"temperature": float("nan")}):
        with pytest.raises(KgtoolError, match="must be"):
            LlmOptions(**options)
