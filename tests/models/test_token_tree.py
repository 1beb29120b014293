from hypothesis import given
from hypothesis import strategies as st

from kgtool.models.token_tree import pack

sequences = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), max_size=20)


@given(sequences, st.integers(1, 20), st.integers(1, 6))
def test_each_sequence_ends_at_a_node_that_sees_exactly_its_tokens(sequences, max_tokens, max_sequences):
    seen = {}
    for tree in pack(sequences, max_tokens=max_tokens, max_sequences=max_sequences):
        assert len(tree.ends) <= max_sequences
        assert len(tree.tokens) <= max_tokens or len(tree.ends) == 1
        for place, node in tree.ends.items():
            path = tree.visibility()[node].nonzero()[0]
            assert [tree.depths[step] for step in path] == list(range(len(path)))
            seen[place] = [tree.tokens[step] for step in path]
    assert seen == dict(enumerate(sequences))


def test_a_common_beginning_is_stored_once():
    [tree] = pack([[1, 2, 3], [7], [1, 2, 4]], max_tokens=20, max_sequences=9)
    assert sorted(tree.tokens) == [1, 2, 3, 4, 7]
