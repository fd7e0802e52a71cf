"""The GGUF files behind the model names of Tabby's registry."""

import re

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.catalogue import CATALOGUE

_FILES = {
    "starcoder-1b": "TabbyML/models:starcoderbase-1B.Q8_0.gguf",
    "starcoder-3b": "TabbyML/models:starcoderbase-3B.Q8_0.gguf",
    "starcoder-7b": "TabbyML/models:starcoderbase-7B.Q8_0.gguf",
    "starcoder2-3b": "nold/starcoder2-3b-GGUF:starcoder2-3b_Q8_0.gguf",
    "starcoder2-7b": "nold/starcoder2-7b-GGUF:starcoder2-7b_Q8_0.gguf",
    "codellama-7b": "TheBloke/CodeLlama-7B-GGUF:codellama-7b.Q8_0.gguf",
    "codellama-13b": "TheBloke/CodeLlama-13B-GGUF:codellama-13b.Q8_0.gguf",
    "deepseekcoder-1.3b": "icycodes/deepseek-coder-1.3b-base-Q8_0-GGUF",
    "deepseekcoder-6.7b": "icycodes/deepseek-coder-6.7b-base-Q8_0-GGUF",
    "codegemma-2b": "TabbyML/models:codegemma-2b.Q8_0.gguf",
    "codegemma-7b": "TabbyML/models:codegemma-7b.Q8_0.gguf",
    "codeqwen-7b": "bartowski/CodeQwen1.5-7B-GGUF:CodeQwen1.5-7B-Q8_0.gguf",
}
_IN_REGISTRY = re.compile(r"tabbyml/(?!models\b)([\w.-]+)")


def gguf_equivalent(name: str) -> str | None:
    """None for a name that is not Tabby's."""
    registered = _IN_REGISTRY.fullmatch(name.lower())
    short = registered[1] if registered else name.lower()
    if short in _FILES or not registered:
        return _FILES.get(short)
    if short in CATALOGUE:
        return short
    raise UserError(
        f"{name} is a model of Tabby's with no known GGUF file. The nearest is qwen2.5-coder-1.5b: "
        f"give that, or any owner/repo:file.gguf, as the model."
    )
