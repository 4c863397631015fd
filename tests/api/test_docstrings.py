"""Every public function and class has an example, and every example passes."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

NAMES = [
    (package, name)
    for package in ("itbench", "itbench_stimuli")
    for name in import_module(package).__all__
    if not name.isupper() and name not in ("hookimpl", "Pixels")
]


@pytest.mark.integration
@pytest.mark.parametrize(("package", "name"), NAMES)
def test_docstring_is_complete_and_its_examples_pass(
    package, name, monkeypatch, tmp_path, no_report
):
    monkeypatch.chdir(tmp_path)
    member = getattr(import_module(package), name)
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(member):
        runner.run(example)
    assert runner.tries > 0 and runner.failures == 0
    if inspect.isfunction(member):
        headers = " ".join(re.findall(r"^\S.*", inspect.getdoc(member), re.MULTILINE))
        words = set(re.findall(r"\w+", headers))
        signature = inspect.signature(member)
        assert {"Parameters", *signature.parameters} <= words
        assert "Returns" in words or signature.return_annotation is None
