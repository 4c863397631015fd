import pytest

import itbench


class ThreeLayers:
    def __init__(self, it_layers):
        self.it_layers = it_layers

    def respond(self, images):
        return itbench.layered(dict.fromkeys("abc", images.values[:, ::64, ::64]))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("of_spec", "of_instance", "expected"),
    [((), ["a", "b"], ["a", "b"]), ((), "a", ["a"]), (["b"], ["a"], ["b"]), ((), None, ["c"])],
)
def test_it_layers_come_from_spec_then_instance(present, of_spec, of_instance, expected):
    result = present(lambda seed: ThreeLayers(of_instance), it_layers=of_spec)
    assert result.subject.it_layers == expected
