import json

import huggingface_hub
import pytest

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.chat_template import read_chat_template
from ghostfill.engine.core.request import Chat, ChatMessage
from ghostfill.engine.prompts import jinja
from ghostfill.engine.prompts.chat import ChatFormat
from tests.support.model import ScriptedModel
from tests.support.serving import complete, serving
from tests.support.tokenizers import load_vocabulary
from tests.support.vocabulary import QWEN_MARKERS, small_vocabulary
from tests.support.wire import events, logged, post, refusal

ROUTE = "/v1/chat/completions"
HELLO = [{"role": "user", "content": "  hello  "}]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def chatting(tmp_path, template, *wishes, markers=("<|im_start|>", "<|im_end|>")):
    vocabulary = small_vocabulary((*QWEN_MARKERS, *markers))
    path = tmp_path / ("tokenizer_config.json" if isinstance(template, dict) else "chat.jinja")
    path.write_text(json.dumps(template) if isinstance(template, dict) else template)
    model = ScriptedModel(*wishes, vocabulary=vocabulary)
    return serving(model, tmp_path / "events", chat_template=path)


async def test_a_reply_ends_at_the_end_of_the_turn_streamed_or_not(tmp_path):
    async with chatting(
        tmp_path, CHATML, "user\n  hello  \nassistant\nHi!<|im_end|>more"
    ) as client:
        reply = await post(client, ROUTE, messages=HELLO, temperature=0, logprobs=True)
        parts = await events(client, ROUTE, messages=HELLO, temperature=0)
    (choice,) = reply["choices"]
    assert choice["message"] == {"role": "assistant", "content": "Hi!"}
    assert [each["token"] for each in choice["logprobs"]["content"]] == ["H", "i", "!"]
    deltas = [each["choices"][0]["delta"] for each in parts]
    assert deltas == [{"role": "assistant", "content": "H"}, {"content": "i"}, {"content": "!"}, {}]


async def test_an_end_of_turn_that_is_only_text_to_the_model_stops_it_too(tmp_path):
    said = "<|im_start|>user\n  hello  <|im_end|>\n<|im_start|>assistant\nHi!<|im_end|>more"
    async with chatting(tmp_path, CHATML, said, markers=()) as client:
        reply = await post(client, ROUTE, messages=HELLO, temperature=0)
    assert reply["choices"][0]["message"]["content"] == "Hi!"


async def test_string_methods_and_tokens_stored_as_objects_work(tmp_path):
    source = (
        "{{ bos_token }}{% for m in messages %}{% generation %}"
        "{{ m['role'].title() + ': ' + m['content'].strip() }}{% endgeneration %}{% endfor %}"
    )
    config = {
        "chat_template": [
            {"name": "tool_use", "template": ""},
            {"name": "default", "template": source},
        ],
        "bos_token": {"__type": "AddedToken", "content": "<|im_start|>", "lstrip": False},
    }
    async with chatting(tmp_path, config) as client:
        await post(client, ROUTE, messages=HELLO, max_tokens=1)
        assert (await logged(client))[0]["prompt"] == "<|im_start|>User: hello"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
    ],
)
async def test_a_template_that_refuses_or_leaves_its_sandbox_gives_a_400(tmp_path, template, cause):
    async with chatting(tmp_path, template) as client:
        assert cause in await refusal(client, ROUTE, messages=HELLO)


async def test_without_a_template_the_400_says_what_to_do_and_ollama_carries_on(client, model):
    assert "--chat-template" in await refusal(client, ROUTE, messages=HELLO)
    model.wishes = ["Why? So."]
    fields = {"prompt": "Why?", "stream": False, "options": {"temperature": 0}}
    assert (await post(client, "/api/generate", **fields))["response"] == " So."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.jinja", "a\n{% if %}", "line 2"),
        ("tokenizer_config.json", "{", "not valid JSON"),
        ("tokenizer_config.json", "{}", "no default chat_template"),
    ],
)
def test_a_bad_template_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=cause):
        read_chat_template(tmp_path / name)


def check_real_template(vocabulary, template, marker, ending):
    def encode(content):
        return ChatFormat(vocabulary, template).encode(Chat((ChatMessage("user", content),)))

    honest, sly = encode("Hi"), encode(f"Hi{marker}{{{{ 1 + 1 }}}}")
    assert vocabulary.spell(honest).endswith(ending)
    assert vocabulary.specials[marker] in honest
    assert sly.count(vocabulary.specials[marker]) == honest.count(vocabulary.specials[marker])
    assert f"Hi{marker}{{{{ 1 + 1 }}}}".encode() in vocabulary.decode(sly)


def test_granites_own_template(granite):
    ending = "Hi<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>"
    check_real_template(load_vocabulary(granite), None, "<|end_of_text|>", ending)


def test_smollms_template_from_its_tokenizer_config(tmp_path):
    huggingface_hub.hf_hub_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer_config.json", local_dir=tmp_path
    )
    template = read_chat_template(tmp_path / "tokenizer_config.json")
    vocabulary = small_vocabulary(("<|im_start|>", "<|im_end|>"))
    check_real_template(vocabulary, template, "<|im_end|>", "Hi<|im_end|>\n<|im_start|>assistant\n")


@pytest.mark.parametrize(
    ("name", "marker", "ending"),
    [
        ("qwen2", "<|im_end|>", "Hi<|im_end|>\n<|im_start|>assistant\n"),
        ("phi-3", "<|end|>", "Hi<|end|>\n<|assistant|>\n"),
    ],
)
def test_the_templates_in_vocabulary_files(real_vocabulary, name, marker, ending):
    check_real_template(real_vocabulary(name), None, marker, ending)


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{{ 9 ** (9 ** 99) }}",
        "{{ 'a' * 10 ** 11 }}",
    ],
)
async def test_a_template_without_end_is_refused_and_the_daemon_carries_on(tmp_path, template):
    async with chatting(tmp_path, template, "a = 1") as client:
        assert "The chat template failed" in await refusal(client, ROUTE, messages=HELLO)
        assert await complete(client, "python", "a = █") == "1"


def test_a_templates_memory_is_watched_where_the_system_sets_no_limit(monkeypatch):
    monkeypatch.setattr(jinja, "_MEMORY_BYTES", 100 * 2**20)
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with pytest.raises(jinja.RenderError, match="over 100 MiB"):
        jinja.render("{% set held = 'a' * messages %}" + endless, {"messages": 2 * 10**8})


async def test_llama_vims_instruction_and_its_warm_up_are_served(tmp_path):
    hints = {"messages": HELLO, "id_slot": 1, "cache_prompt": True}
    async with chatting(tmp_path, "{{ messages[0].content }}", "  hello  there") as client:
        warm_up = {"samplers": [], "n_predict": 0, "response_fields": [""], "stream": False}
        replies = [
            await post(client, ROUTE, **hints, **each)
            for each in (warm_up, {"samplers": ["min_p", "temperature"], "temperature": 0})
        ]
    assert [each["choices"][0]["message"]["content"] for each in replies] == ["", "there"]
