"""The default gate weighs the keys that a suggestion saves against the attention that it costs."""

import math

import pytest

from ghostfill.engine.core.members import Members
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.request import RepositoryContext
from tests.support.accepting import UNSURE, completion_for


def shown(marked, says, **options):
    return completion_for("python", marked, says, **options).text


def test_a_doubtful_name_waits_for_its_first_letter():
    says = [("Maximum_retries", 0.21), (UNSURE, 0.79)]
    assert shown("x = █\n", says) == ""
    assert shown("x = M█\n", [("aximum_retries", 0.21)]) == "aximum_retries"


def test_one_character_is_shown_only_if_it_is_sure_and_the_last():
    assert shown("x = █\n", "1") == "1"
    assert shown("x = █\n", [("1", 0.7), ("2", 0.3)]) == shown("x = █\n", f"1 + {UNSURE}") == ""


@pytest.mark.parametrize(("odds", "lines"), [(0.97, 2), (0.1, 1)])
def test_a_second_line_is_shown_if_the_model_is_sure_of_it(odds, lines):
    first = "width = measure(box)\n"
    says = [(f"{first}height = measure(lid)", odds), (first + UNSURE, 1 - odds)]
    assert len(shown("█\n", says).splitlines()) == lines


def test_it_stops_before_a_doubt_that_would_force_accepting_word_by_word():
    sure = "load(a.b, c.d, e.f, g.h)"
    assert shown("x = █\n", [(f"{sure} + one", 0.55), (f"{sure} - two", 0.45)]) == sure


def test_a_word_counts_every_token_that_agrees_with_it():
    says = [("count)\n", 0.34), ("count);", 0.33), ("count),", 0.33)]
    words = completion_for("python", "x = f(█)\n", says).suggestion.signals.words
    assert [(end, round(math.exp(logprob), 1)) for end, logprob, _ in words[:2]] == [(5, 1), (6, 1)]


def test_a_member_that_is_found_nowhere_needs_more_certainty():
    says = [("total", 0.35), *((f"{letter}x", 0.65 / 13) for letter in "abcdefghijklm")]
    names = tuple(sorted(text.encode() for text, _ in says))
    assert shown("x = cart.█\n", says, context=RepositoryContext(members=Members(names))) == "total"
    assert (
        shown("x = cart.█\n", says, context=RepositoryContext(members=Members((b"weight",)))) == ""
    )


def test_min_confidence_replaces_it_and_still_ends_on_a_whole_thought():
    says = [(f"MX + {UNSURE}", 0.4), (UNSURE, 0.6)]
    for threshold, text in {0.3: "MX", 0.5: ""}.items():
        policy = choose_policy(Trigger.AUTOMATIC, min_confidence=threshold)
        assert shown("x = █\n", says, policy=policy) == text


@pytest.mark.parametrize(
    ("stub", "is_shown"), [("print(", False), ('name = "', False), ("load_settings(", True)]
)
def test_an_offer_that_only_opens_something_must_save_more(stub, is_shown):
    assert bool(shown("█\n", [(stub + UNSURE, 0.9), (UNSURE, 0.1)])) == is_shown


def test_a_client_that_cannot_place_the_cursor_gets_the_name_and_no_empty_call():
    says = f"settings.load({UNSURE}"
    assert shown("x = █\n", says) == "settings.load()"
    assert shown("x = █\n", says, places_cursor=False) == "settings.load"
    assert shown("x = █\n", "settings.load()", places_cursor=False) == "settings.load()"
