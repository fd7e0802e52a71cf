"""Reading `--chat-template`: a Jinja file, or a `tokenizer_config.json`."""

import json
from pathlib import Path
from typing import Any

import jinja2

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.text_files import read_text
from ghostfill.engine.prompts.chat import Template
from ghostfill.engine.prompts.jinja import check_syntax


def read_chat_template(path: Path) -> Template:
    text = read_text(path)
    try:
        is_config = path.suffix.lower() == ".json"
        template = _from_config(path, json.loads(text)) if is_config else Template(text, {})
        check_syntax(template.source)
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise UserError(f"The chat template in {path} is nested too deeply.") from error
    except jinja2.TemplateSyntaxError as error:
        raise UserError(
            f"The chat template in {path} fails at line {error.lineno}: {error}"
        ) from error
    return template


def _from_config(path: Path, config: Any) -> Template:
    config = config if isinstance(config, dict) else {}
    source = config.get("chat_template")
    if isinstance(source, list):
        entries = (each for each in source if isinstance(each, dict))
        source = {each.get("name"): each.get("template") for each in entries}.get("default")
    # Newer repositories keep it beside the config.
    if source is None and (beside := path.with_name("chat_template.jinja")).is_file():
        source = read_text(beside)
    if not isinstance(source, str):
        raise UserError(f"{path} has no default chat_template. Name a Jinja file instead.")
    # A special token is either a string, or an object with the string in `content`.
    spellings = {
        name: value.get("content") if isinstance(value, dict) else value
        for name, value in config.items()
        if name.endswith("_token")
    }
    tokens = {name: each for name, each in spellings.items() if isinstance(each, str)}
    return Template(source, tokens)
