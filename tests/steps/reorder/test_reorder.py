import pytest
from tokenizers import Tokenizer, models

from helpers.editing import reordered, tokens_of
from helpers.tiny_models import as_tokenizer, word_tokenizer
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints


def test_the_commonest_comes_first_and_ties_go_by_old_id():
    result = reordered(word_tokenizer("u a b c z"), ["c c c b b a"]).tokenizer
    assert result.tokens == ("c", "b", "a", "u", "z")


def test_scores_and_the_unknown_move_with_their_pieces():
    pieces = [("<unk>", 0.0), ("p", -1.0), ("q", -2.0), ("pq", -2.5)]
    base = as_tokenizer(Tokenizer(models.Unigram(pieces, 0)))
    result = reordered(base, ["qqq"], pin={"pq": 1}).tokenizer
    model = result.to_spec()["model"]
    assert model["vocab"] == [("q", -2.0), ("pq", -2.5), ("<unk>", 0.0), ("p", -1.0)]
    assert model["unk_id"] == 2
    assert tokens_of(result, "pqz") == ["pq", "<unk>"]


def test_a_token_that_the_model_depends_on_keeps_its_id():
    outcome = reordered(
        word_tokenizer("u <pad> a b"), ["b b a"], constraints=Constraints({"<pad>": 1})
    )
    assert outcome.tokenizer.tokens == ("b", "<pad>", "a", "u")
    assert "<pad> keeps id 1" in outcome.notes[0]


@pytest.mark.parametrize(
    ("pin", "message"),
    [({"a": 4}, "only 4 tokens"), ({"a": 1}, "needs '<pad>' at id 1"), ({"zz": 0}, "not a token")],
)
def test_impossible_pins_are_explained(pin, message):
    with pytest.raises(VocabsmithError, match=message):
        reordered(
            word_tokenizer("u <pad> a b"), ["a"], pin=pin, constraints=Constraints({"<pad>": 1})
        )
