import json

import pytest

from tests.support.model import ScriptedModel
from tests.support.serving import serving
from tests.support.wire import post, refusal, streamed, text

CLOTHES = ["skirt", "dress", "pen", "jacket"]
SCHEMA = {
    "type": "object",
    "properties": {"größe": {"enum": ["klein", "groß"]}},
    "required": ["größe"],
    "additionalProperties": False,
}


@pytest.mark.parametrize("name", [None, "qwen2", "llama-spm"])
@pytest.mark.parametrize(
    ("choices", "wish", "expected"),
    [(CLOTHES, "dresser", "dress"), (["東京", "🦉 owl", "café"], "🦉 ow", "🦉 owl")],
)
async def test_a_choice_is_picked_on_any_vocabulary(
    tmp_path, real_vocabulary, name, choices, wish, expected
):
    vocabulary = name and real_vocabulary(name)
    lead = " " if vocabulary and vocabulary.adds_space else ""
    model = ScriptedModel(f"{lead}Pick:banana", f"{lead}Pick:{wish}", vocabulary=vocabulary)
    async with serving(model, tmp_path) as client:
        fields = {"prompt": "Pick:", "choices": choices, "temperature": 0}
        assert await text(client, **fields) == "".join(await streamed(client, **fields)) == expected


async def test_a_schema_holds_whatever_the_model_wants_on_every_route(client, model):
    model.wishes = ["Go:no"]
    wanted = {"type": "json_schema", "json_schema": {"name": "size", "schema": SCHEMA}}
    replies = [
        await text(client, prompt="Go:", response_format=wanted, seed=1),
        (await post(client, "/completion", prompt="Go:", json_schema=SCHEMA))["content"],
        (await post(client, "/api/generate", prompt="Go:", format=SCHEMA, stream=False))[
            "response"
        ],
    ]
    assert all(json.loads(each) in ({"größe": "klein"}, {"größe": "groß"}) for each in replies)


async def test_a_grammar_holds_in_a_gap_too(client, model):
    model.wishes = ["n = abc", "n = 42x"]
    fields = {"prompt": "n = ", "suffix": "\n", "grammar": 'root ::= [0-9] [0-9] "é"'}
    assert await text(client, **fields) == "42é"
    assert model.vocabulary.specials["<|fim_suffix|>"] in model.tokens


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"grammar": "root ::= ("}, "cannot be used"),
        ({"grammar": 'other ::= "a"'}, "root"),
        ({"json_schema": {"type": "sock"}}, "sock"),
        ({"json_schema": {"$ref": "other.json"}}, "cannot be used"),
        ({"json_schema": {"enum": list(range(20_000))}}, "65,536"),
        ({"choices": ["a"], "grammar": 'root ::= "a"'}, "only one"),
        ({"choices": []}, "choices"),
    ],
)
async def test_a_bad_shape_gets_a_400(client, fields, cause):
    assert cause in await refusal(client, "/v1/completions", prompt="Go:", **fields)
