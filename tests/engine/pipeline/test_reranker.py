"""Second tries at an invoked completion."""

from tests.support.model import ScriptedModel
from tests.support.serving import complete, serving


class ThrownByHalfAWord(ScriptedModel):
    def logits(self):
        is_thrown = self.vocabulary.decode(self.tokens).startswith(b"ls)")
        self.wishes = ["a = g(v" if is_thrown else "a = g(vowels)"]
        return super().logits()


async def test_the_model_is_also_asked_without_the_rest_of_the_line(tmp_path):
    async with serving(ThrownByHalfAWord(), tmp_path) as client:
        assert await complete(client, "python", "a = g(v█ls)\n") == "owe"
