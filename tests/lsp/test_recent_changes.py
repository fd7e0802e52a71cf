"""Ghost text knows what the user has just changed."""

CALLS = "a = fetch(first)\nb = fetch(second)\nc = fetch(third)\n"


async def test_what_was_just_deleted_is_not_offered_back(client, model):
    model.wishes = ["x = total\n", "x = count\n"]
    client.open("python", "x = █\n")
    assert await client.suggestions() == ["total"]
    client.open("python", "x = total\n█", "file:///other")
    client.replace("total", "")
    assert await client.suggestions() == []
    assert (await client.suggestions(invoked=True))[0] == "count"


async def test_text_that_is_deleted_again_gets_what_replaced_it_before(client, model):
    model.wishes = ["a = load(first)\nb = fetch(second)\n"]
    client.open("python", CALLS + "█")
    client.replace("fetch", "load")
    client.replace("fetch", "")
    assert await client.suggestions() == ["load"]
    client.insert("l")
    assert await client.suggestions() == ["oad"]


async def test_a_name_that_was_replaced_twice_is_replaced_in_suggestions(client, model):
    client.open("python", CALLS + "d = █\n")
    for expected in ("fetch(fourth)", "load(fourth)"):
        client.replace("fetch", "load")
        client.cursor = len(client.text) - 1
        model.wishes = [client.text[:-1] + "fetch(fourth)\n"]
        assert await client.suggestions() == [expected]
