import pytest

pytest.register_assert_rewrite(
    "tests.support.serving", "tests.support.editor", "tests.support.wire"
)
