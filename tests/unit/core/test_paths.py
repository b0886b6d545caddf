import pytest

from prj_core.languages import paths


@pytest.mark.parametrize("path", ["lib/cart.dart", "src/Cart.fs", "src/Cart.groovy", "cart.lua", "cart.py"])
def test_code_is_reviewed_as_source_in_a_language_that_we_cannot_run_too(path):
    assert paths.is_product_code(path)


@pytest.mark.parametrize("path", ["cart.pyi", "types/cart.d.ts", "test/cart_test.dart", "docs/conf.py"])
def test_stubs_tests_and_tooling_are_not_the_product(path):
    assert not paths.is_product_code(path)
