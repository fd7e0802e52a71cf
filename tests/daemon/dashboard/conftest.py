import json
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.editors.vscode import browser_page
from tests.support.dashboard import HOUR_MS, stop

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(installed):
    with browser_page(installed("chromium")) as first:
        yield first.context.browser


@pytest.fixture
def page(browser, home):
    # The log is served without a model.
    (home / "config.toml").write_text('model = "/no/such.gguf"\nport = 0\n')
    with browser.new_context(timezone_id="Asia/Kolkata", locale="en-GB") as context:
        errors = []
        context.on("weberror", lambda each: errors.append(each.error))
        yield context.new_page()
    stop()
    assert errors == []


@pytest.fixture
def log(home):
    (home / "events").mkdir()

    def add(*events, hours_ago=0, user=None):
        ts = int(time.time() * 1000 - hours_ago * HOUR_MS)
        day = datetime.fromtimestamp(ts / 1000, UTC).date()
        with (home / f"events/{day}.json").open("a") as file:
            for event in events:
                print(json.dumps({"version": 1, "user": user, "ts": ts, "event": event}), file=file)

    return add
