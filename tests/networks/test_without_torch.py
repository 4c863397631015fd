import subprocess
import sys

import pytest

import itbench
import itbench_torch


@pytest.mark.integration
def test_listing_models_imports_no_deep_learning_library():
    code = (
        "import sys; from itbench.discovery.registry import Registry;"
        "Registry().models.specs['hf'];"
        "print({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "use",
    [
        lambda: itbench_torch.Network,
        lambda: itbench_torch.Learner,
        lambda: itbench.create_model("hf", model="."),
    ],
)
def test_using_a_network_without_torch_names_the_extra(monkeypatch, use):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(itbench.InputError, match="--extra torch"):
        use()
