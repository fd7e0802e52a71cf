from tests.support.serving import ask

BODY = "g(a)\n    h(a)"


def test_automatic_gives_the_lines_that_are_likely_and_invoked_the_whole_gap():
    marked = "def f(a):\n    b = 1\n    █\n"
    wishes = [(BODY.replace("h", letter), 1) for letter in "hijklmnopqrstuv"]
    assert ask("python", marked, model_says=wishes, trigger="automatic").text == "g(a)"
    assert ask("python", marked, model_says=wishes).text == BODY


def test_automatic_fills_an_empty_block():
    assert ask("python", "def f(a):\n    █\n", model_says=BODY, trigger="automatic").text == BODY


def test_invoked_stops_at_the_end_of_the_scope():
    outcome = ask("python", "def f(a):\n    █\n", model_says=BODY + "\n\ndef k():\n    pass")
    assert (outcome.text, outcome.record["stop"]) == (BODY, "scope_end")


def test_automatic_stops_where_the_model_turns_unsure():
    wishes = [(f"total + {letter}", 1) for letter in "cdefghijklmnopq"]
    outcome = ask("python", "x = █\n", model_says=wishes, trigger="automatic")
    assert outcome.text == "total"
    assert outcome.record["stop"] == "unsure"
    assert ask("python", "x = █\n", model_says=wishes).text == "total + c"


def test_silence_has_a_reason():
    wishes = [(letter, 1) for letter in "cdefghijklmnopq"]
    outcome = ask("python", "x = g(█)\n", model_says=wishes, trigger="automatic")
    assert (outcome.text, outcome.record["silence"]) == ("", "unsure")


def test_the_default_trigger_follows_the_setting():
    assert ask("python", "x = █", model_says="1").record["trigger"] == "invoked"
    outcome = ask("python", "x = █", model_says="1", settings={"trigger": "automatic"})
    assert outcome.record["trigger"] == "automatic"


def test_a_seed_repeats_a_sample():
    wishes = [(letter, 1) for letter in "cdefghijklmnopq"]
    texts = [
        ask("python", "x = g(█)", model_says=wishes, temperature=1, seed=seed).text
        for seed in (1, 1, 2, 3, 4)
    ]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 1
