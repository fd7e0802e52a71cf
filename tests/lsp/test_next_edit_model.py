"""`next_edit_model`, through the daemon. A stand-in plays the model, which has not been run."""

import pytest

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.loaders import make_loader
from tests.support.model import Replier
from tests.support.serving import loader_of, until
from tests.support.upstream import Upstream, running

SOURCE = "def show(tags: str):\n    return tags.lower()\n"
DONE = "def show(tags: list):\n    return [tag.lower() for tag in tags]\n"


class Sweep(Upstream):
    def written(self, prompt):
        return prompt.rpartition("<|file_sep|>updated/")[2].partition("\n")[2]


async def configure(service, loader, **settings):
    service.next_edits._loader = loader
    service.reconfigure(load_settings(find_folders().config_file, **settings))


async def first_edit(client):
    """The model loads at the first request, which does not wait for it."""
    for _ in range(6000):
        if edit := await client.next_edit():
            return edit
    raise AssertionError("nothing was proposed")


def change_the_type(client):
    client.open("python", SOURCE + "█")
    client.replace("str", "list")


async def test_a_local_model(client, service):
    loader = loader_of(Replier(DONE + "<|file_sep|>"))
    await configure(service, loader, next_edit_model="sweep-next-edit")
    change_the_type(client)
    client.apply(await first_edit(client))
    assert client.text == DONE


async def test_an_upstream_and_its_failure(client, service):
    upstream, loader = Sweep(DONE), make_loader(find_folders())
    async with running(upstream) as url:
        await configure(service, loader, next_edit_upstream=str(url), next_edit_format="sweep")
        change_the_type(client)
        client.apply(await first_edit(client))
        assert client.text == DONE
        upstream.fault = 500
        client.replace("list", "set")
        assert await client.next_edit() is None
        await until(lambda: "The next-edit model failed" in (service.status.problem or ""))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"next_edit_model": "mine.gguf"}, "next_edit_format.*sweep, zeta, zeta2"),
        ({"next_edit_model": "zeta", "next_edit_format": "other"}, "next_edit_format"),
        ({"next_edit_model": "zeta", "next_edit_upstream": "host:80"}, "next_edit_upstream"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(UserError, match=cause):
        load_settings(find_folders().config_file, **settings)
