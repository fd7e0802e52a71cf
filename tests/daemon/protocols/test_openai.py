import asyncio
import math

import pytest

from tests.support.model import Gate
from tests.support.serving import until
from tests.support.wire import events, logged, post, refusal, streamed, text

ROUTE = "/v1/completions"
NEG = "def neg(x):\n    return "
BLOCK = "b = 1\n    if a:\n        g('é')\n    return b"


async def test_a_reply_has_all_that_zed_insists_on(client, model):
    model.wishes = [NEG + "-x"]
    reply = await post(client, ROUTE, model="any", prompt=NEG, suffix="\n")
    assert reply["choices"] == [
        {"index": 0, "text": "-x", "finish_reason": "stop", "logprobs": None}
    ]
    assert (reply["object"], reply["model"]) == ("text_completion", "scripted")
    assert isinstance(reply["created"], int)
    usage = reply["usage"]
    assert usage["total_tokens"] == usage["prompt_tokens"] + usage["completion_tokens"] > 0
    (record,) = await logged(client)
    assert (record["completion_id"], record["language"]) == (reply["id"], "python")


async def test_a_suffix_and_a_marked_prompt_both_work_and_neither_is_wrapped_twice(client, model):
    model.wishes = [NEG + "-x"]
    assert await text(client, prompt=NEG, suffix="\n") == "-x"
    assert await text(client, prompt=f"<fim_prefix>{NEG}<fim_suffix>\n<fim_middle>") == "-x"
    plain, marked = await logged(client, 2)
    assert plain["prompt"] == marked["prompt"]
    assert (plain["trigger"], marked["trigger"]) == ("invoked", "automatic")


async def test_with_a_suffix_markers_are_the_users_own_text(client, model):
    prompt = "<|fim_prefix|>a<|fim_suffix|>b<|fim_middle|>"
    await text(client, prompt=prompt, suffix="\n")
    assert (await logged(client))[0]["segments"]["prefix"] == prompt
    assert model.tokens.count(model.vocabulary.specials["<|fim_prefix|>"]) == 1


@pytest.mark.parametrize("prompt", ["Once upon a ti", "Please fix this:\ndef f(a):\n    ti"])
async def test_plain_text_is_neither_healed_nor_balanced_nor_trimmed(client, model, prompt):
    model.wishes = [prompt + "me :-)]\n\n( "]
    assert await text(client, prompt=prompt, temperature=0) == "me :-)]\n\n( "
    assert (await logged(client))[0]["prompt"] == prompt


async def test_code_without_a_suffix_is_constrained_unless_it_is_called_plain(client, model):
    model.wishes = [NEG + "g(x))", NEG + "g(x)"]
    assert await text(client, prompt=NEG) == "g(x)"
    assert await text(client, prompt=NEG, language="plaintext", temperature=0) == "g(x))"


async def test_plain_text_ends_after_sixteen_tokens_by_default(client, model):
    model.wishes = ["Count: " + "0123456789" * 3]
    (choice,) = (await post(client, ROUTE, prompt="Count: ", temperature=0))["choices"]
    assert (choice["text"], choice["finish_reason"]) == ("0123456789012345", "length")


@pytest.mark.parametrize(
    ("says", "fields", "expected"),
    [
        ("a 🦉 b", {}, "a 🦉 b"),
        ("a🦉", {"max_tokens": 2}, "a"),
        ("one END two", {"stop": "END"}, "one "),
        ("one EN two E", {"stop": ["END", "x"]}, "one EN two E"),
    ],
)
async def test_a_plain_stream_takes_nothing_back_and_splits_no_character(
    client, model, says, fields, expected
):
    model.wishes = ["Say: " + says]
    request = {"prompt": "Say: ", "temperature": 0} | fields
    parts = await streamed(client, **request)
    assert "".join(parts) == await text(client, **request) == expected
    assert len(parts) > 2 or len(expected) == 1


@pytest.mark.parametrize(
    "fields",
    [{"max_tokens": limit} for limit in range(0, 40, 3)]
    + [{"stop": "1\n    if"}, {"stop": "'é"}, {"stop": ["\n"]}],
    ids=str,
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
async def test_a_stream_of_code_equals_the_whole_reply_and_parses(client, model, fields, end):
    model.wishes = ["def f(a):\n    " + BLOCK]
    request = {"prompt": f"def f(a):{end}    ", "suffix": end} | fields
    joined = "".join(await streamed(client, user="streams", **request))
    assert joined == await text(client, user="waits", **request)
    assert BLOCK.startswith(joined.replace(end, "\n"))
    if joined:
        compile(request["prompt"] + joined + end, "", "exec")


async def test_code_is_streamed_line_by_line_to_each_of_three_like_requests(client, model):
    model.wishes = ["def f(a):\n    " + BLOCK]
    gate = Gate(model)
    three = asyncio.gather(
        *(streamed(client, prompt="def f(a):\n    ", suffix="\n") for _ in "123")
    )
    await until(lambda: len(client.service._running) == 3)
    gate.open()
    lines = ["b = 1", "\n    if a:\n        g('é')", "\n    return b", ""]
    assert await three == [lines] * 3
    assert (await logged(client, 3))[0]["tokens"]["evaluated"] == sum(model.batches)


async def test_a_stream_ends_with_its_reason_and_then_its_usage(client, model):
    model.wishes = ["Say: hi"]
    fields = {"prompt": "Say: ", "temperature": 0, "stream_options": {"include_usage": True}}
    *parts, usage = await events(client, ROUTE, **fields)
    assert [each["choices"][0]["finish_reason"] for each in parts] == [None, None, "stop"]
    assert (usage["choices"], usage["usage"]["completion_tokens"]) == ([], 2)


async def test_a_client_that_leaves_a_stream_frees_the_model_within_a_chunk(client, model):
    model.wishes = ["Say: " + "".join(map(str, range(400)))]
    gate = Gate(model, after_batches=3)
    fields = {"prompt": "Say: ", "temperature": 0, "max_tokens": 900, "stream": True}
    reply = await client.post(ROUTE, json=fields)
    await until(gate.reached.is_set)
    reply.close()
    await until(lambda: all(each.cancellation.reason for each in client.service._running.values()))
    gate.open()
    assert (await logged(client))[0]["stop"] == "cancelled"
    assert len(model.batches) == 4


@pytest.mark.parametrize("ask", [text, streamed])
@pytest.mark.parametrize(
    "fields", [{"prompt": "Pick: "}, {"prompt": "x = ", "suffix": "\n"}], ids=str
)
async def test_logit_bias_bans_and_favours_a_token(client, model, ask, fields):
    model.wishes = [fields["prompt"] + "1", fields["prompt"] + "2"]
    fields |= {"temperature": 0, "max_tokens": 1}
    assert "".join(await ask(client, logit_bias={ord("1"): -100}, **fields)) == "2"
    assert "".join(await ask(client, logit_bias={ord("7"): 100}, **fields)) == "7"


async def test_no_bias_gets_a_stray_bracket_past_the_constraint(client, model):
    model.wishes = ["x = g(a)"]
    fields = {"prompt": "x = g(", "suffix": ")\n", "language": "python"}
    assert await text(client, logit_bias={ord("]"): 100}, **fields) == "a"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"logit_bias": {"99999": 1}}, "token ids run from 0"),
        ({"logit_bias": {"-1": 1}, "suffix": "\n"}, "token ids run from 0"),
        ({"logit_bias": {"one": 1}}, "logit_bias"),
        ({"prompt": [99999]}, "token ids run from 0"),
        ({"prompt": "word " * 2000}, "context of 4096 tokens"),
        ({"best_of": 3}, "best_of"),
        ({"echo": True, "suffix": "\n"}, "echo"),
        ({"use_beam_search": True}, "use_beam_search"),
        ({"temperature": "hot"}, "temperature"),
        ({"n": 9, "prompt": ["a", "b"]}, "over 16"),
    ],
)
async def test_what_cannot_be_honoured_gets_a_400_and_a_record(client, fields, cause, stream):
    assert cause in await refusal(client, ROUTE, **({"prompt": "Hi", "stream": stream} | fields))
    assert cause in (await logged(client))[0]["error"]


async def test_a_seed_repeats_its_choices_and_they_differ(client, model):
    model.wishes = [(f"Pick: {digit}", 1) for digit in range(10)]

    async def choices(**fields):
        reply = await post(client, ROUTE, prompt="Pick: ", n=8, seed=5, **fields)
        return [each["text"] for each in reply["choices"]]

    assert await choices() == await choices()
    assert len(set(await choices())) > 3
    assert len(await logged(client, 24)) == 24


async def test_top_p_leaves_only_the_nucleus(client, model):
    model.wishes = [("Pick: 1", 0.4), ("Pick: 2", 0.35), ("Pick: 3", 0.25)]
    reply = await post(client, ROUTE, prompt="Pick: ", n=16, seed=1, top_p=0.7)
    assert {each["text"] for each in reply["choices"]} == {"1", "2"}


@pytest.mark.parametrize("penalty", ["presence_penalty", "frequency_penalty"])
async def test_a_penalty_breaks_a_repeat(client, model, penalty):
    model.wishes = [("Say: 11", 0.6), ("Say: 12", 0.4)]
    assert await text(client, prompt="Say: ", temperature=0) == "11"
    assert await text(client, prompt="Say: ", temperature=0, **{penalty: 1}) == "12"


async def test_logprobs_cover_the_text_and_with_echo_the_prompt(client, model):
    model.wishes = [("Hi 1é", 0.75), ("Hi 2", 0.25)]
    reply = await post(client, ROUTE, prompt="Hi ", temperature=0, logprobs=2, echo=True)
    (choice,) = reply["choices"]
    scores = choice["logprobs"]
    assert choice["text"] == "".join(scores["tokens"]) == "Hi 1é"
    assert scores["text_offset"] == [0, 1, 2, 3, 4]
    assert scores["token_logprobs"][0] is None
    chances = {token: round(math.exp(each), 2) for token, each in scores["top_logprobs"][3].items()}
    assert chances == {"1": 0.75, "2": 0.25}


async def test_logprobs_of_code_are_those_of_the_text_that_is_kept(client, model):
    model.wishes = ["x = g(total_price);"]
    reply = await post(client, ROUTE, prompt="x = g(to", suffix=");\n", language="c", logprobs=0)
    (choice,) = reply["choices"]
    assert choice["text"] == "".join(choice["logprobs"]["tokens"]) == "tal_price"


async def test_several_prompts_and_token_ids_are_answered_in_order(client, model):
    model.wishes = [("A1", 1), ("B2", 1)]
    for prompts in (["A", "B"], [[ord("A")], [ord("B")]]):
        reply = await post(client, ROUTE, prompt=prompts, temperature=0, echo=True)
        assert [each["text"] for each in reply["choices"]] == ["A1", "B2"]


async def test_a_join_that_makes_an_unknown_word_is_tried_again(client, model):
    prefix = "n_vowels = 1\nprint(n_"
    model.wishes = [(prefix + "vow", 0.6), (prefix + "vowe", 0.4)]
    assert await text(client, prompt=prefix, suffix="ls)\n", language="python") == "vowe"


async def test_the_list_of_models_names_the_loaded_one(client):
    listing = await (await client.get("/v1/models")).json()
    assert [each["id"] for each in listing["data"]] == ["scripted"]
