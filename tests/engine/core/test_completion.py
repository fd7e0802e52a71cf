"""Log-probabilities for a text that was cut from the generated one, or added to it."""

import pytest

from ghostfill.engine.core.completion import TokenScore, clip_scores


@pytest.mark.parametrize(
    ("text", "pieces"),
    [(b"g(a", [b"g", b"(a"]), (b" g(", [b" g", b"("]), (b" g()", [b" g", b"("])],
)
def test_scores_cover_only_what_the_model_wrote_of_the_text(text, pieces):
    scores = tuple(TokenScore(each, -1.0) for each in (b" g", b"(a", b", b"))
    assert [each.piece for each in clip_scores(scores, text)] == pieces
