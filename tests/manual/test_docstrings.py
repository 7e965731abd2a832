"""The examples in the installed package's docstrings give what they show."""

import doctest
import pkgutil
from importlib import import_module

import pytest

import boxenet

MODULES = [
    module.name
    for module in pkgutil.walk_packages(boxenet.__path__, "boxenet.")
    if not module.name.startswith(("boxenet._native.", "boxenet.__main__"))
]
EXAMPLES = [
    test
    for name in MODULES
    for test in doctest.DocTestFinder().find(import_module(name))
    if test.examples
]


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name)
def test_docstring(test, scratch):
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(test).failed == 0
