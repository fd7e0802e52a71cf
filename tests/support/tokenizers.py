"""Real models' vocabularies. `scripts/programs` takes them from llama.cpp's source."""

from functools import cache

from ghostfill.engine.model.gguf_file import load_model, read_vocabulary
from ghostfill.engine.model.native import llama_cpp


@cache
def load_vocabulary(path):
    parameters = llama_cpp.llama_model_default_params()
    parameters.vocab_only = True
    return read_vocabulary(load_model(path, parameters))
