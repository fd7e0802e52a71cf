"""Size, count and time limits on requests. docs/operations.md lists them."""

BODY_BYTES = 16 * 2**20
ALL_BODIES_BYTES = 512 * 2**20
JSON_VALUES = 200_000
NAME_LENGTH = 4096
CHOICES = 16
STOP_TEXTS = 64
STOP_LENGTH = 256
BIASED_TOKENS = 1024
LOGPROBS = 20
MESSAGES = 1024
SNIPPETS = 64
SNIPPET_LENGTH = 8000
GRAMMAR_LENGTH = 65_536
CONNECTIONS = 512
# Completions that are running or waiting.
REQUESTS_OF_ONE_CALLER = 32
REQUESTS = 128
# How long a client may take to send a request, or to take the next part of a reply.
STALL_S = 30.0
COMPLETION_S = 600.0
# The total size of one editor's open documents.
EDITOR_CHARACTERS = 256 * 2**20
