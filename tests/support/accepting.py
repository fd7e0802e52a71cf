"""One suggestion from a scripted model, accepted as our own editors accept it."""

import asyncio
from string import ascii_lowercase

from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.pipeline.pipeline import Pipeline
from tests.support.model import ScriptedModel
from tests.support.requests import gap_request
from tests.support.serving import CURSOR

# At the end of what the model says: from here on it has no idea.
UNSURE = "\N{HORIZONTAL ELLIPSIS}"


def wishes_for(prefix, says):
    """`says` is one text, or several with their weights."""
    wishes = []
    for text, weight in [(says, 1)] if isinstance(says, str) else says:
        endings = ascii_lowercase if text.endswith(UNSURE) else [""]
        share = weight / len(endings)
        wishes += [(prefix + text.removesuffix(UNSURE) + each, share) for each in endings]
    return wishes


def completion_for(language, marked, says, trigger="automatic", **fields):
    prefix, suffix = marked.split(CURSOR)
    editor = {"may_replace": True, "places_cursor": True, "is_whole_file": True}
    fields = editor | {"policy": choose_policy(Trigger(trigger))} | fields

    async def run():
        generator = await ScriptedModel(*wishes_for(prefix, says)).generator()
        try:
            request = gap_request("", prefix, suffix, language, **fields)
            return await Pipeline(generator).complete(request)
        finally:
            await generator.close()

    completion = asyncio.run(run())
    assert completion.error is None
    return completion


def suggest(language, marked, says, **options):
    """The marked-up source after accepting."""
    found = completion_for(language, marked, says, **options).suggestion
    prefix, suffix = marked.split(CURSOR)
    written = found.text.removesuffix(found.closers)
    return prefix + written + CURSOR + found.closers + suffix[found.replaces :]
