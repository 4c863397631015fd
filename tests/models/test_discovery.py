import pytest

import itbench
from itbench.discovery.registry import load_registry
from itbench.models.resolution import resolve_model

VALID_SOURCE = """
import itbench

@itbench.hookimpl
def itbench_models():
    return [itbench.ModelSpec({name!r}, create=lambda seed: None)]
"""
BROKEN_SOURCES = {
    "import not_a_module": "ModuleNotFoundError",
    "def (": "SyntaxError",
    "raise SystemExit(3)": "SystemExit",
    "x = 1": "no hook",
    VALID_SOURCE.replace("itbench_models", "itbench_modles"): "itbench_modles",
    VALID_SOURCE.replace("models()", "models(extra)"): "extra",
    VALID_SOURCE.replace("return [", "return [1 / 0, "): "ZeroDivisionError",
    VALID_SOURCE.replace("return [", "return ['text', "): "must return ModelSpecs",
    VALID_SOURCE.replace("{name!r}", "'pixels'"): "duplicate model 'pixels'",
}


@pytest.mark.integration
@pytest.mark.parametrize(("source", "cause"), BROKEN_SOURCES.items(), ids=BROKEN_SOURCES.values())
def test_broken_plugin_is_listed_and_others_load(cli, tmp_path, source, cause):
    (tmp_path / "bad.py").write_text(source.format(name="bad"))
    (tmp_path / "good.py").write_text(VALID_SOURCE.format(name="mine"))
    status, output = cli("models", "--plugin", "bad.py", "--plugin", "good.py")
    (error,) = [line for line in output.splitlines() if "Plugin bad.py" in line]
    assert cause in error
    assert status == 0
    assert {"mine", "visnet", "hmax", "pixels"} <= set(output.split())


def test_installed_plugins_that_share_an_entry_point_name_all_load(tmp_path, monkeypatch):
    for name, source in {"one": VALID_SOURCE, "two": "1 / 0", "three": VALID_SOURCE}.items():
        (tmp_path / f"plugin_{name}.py").write_text(source.format(name=name))
        info = tmp_path / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[itbench]\nvisnet = plugin_{name}\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry = load_registry()
    assert {"one", "three", "visnet"} <= set(registry.models.specs)
    assert [error.split(" failed")[0] for error in registry.errors] == ["Plugin visnet (two)"]


def resolve_parameters(text):
    return {config.label: config.parameters for config, _ in resolve_model(text, load_registry())}


def test_value_lists_expand_to_sweep():
    assert resolve_parameters("visnet:side=32,64,clear_trace=no") == {
        "visnet:side=32,clear_trace=no": {"side": 32, "clear_trace": False},
        "visnet:side=64,clear_trace=no": {"side": 64, "clear_trace": False},
    }
    assert resolve_parameters("noise:units=[1,2]") == resolve_parameters("noise:units=1,2")


def test_single_value_is_broadcast_to_tuple():
    assert [p["eta"] for p in resolve_parameters("visnet:eta=0,0.1/0.2/0.3").values()] == [
        (0, 0, 0),
        (0.1, 0.2, 0.3),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("visnett", "Did you mean 'visnet'"),
        ("noise:unit=3", "Did you mean 'units'"),
        ("noise:units=1.5", "cannot be '1.5'"),
        ("noise:units=1,units=2", "Cannot read"),
        ("noise:7", "Cannot read"),
        ("noise:units=1,2", "several models"),
        ("visnet:eta=nan", "cannot be 'nan'"),
        ("visnet:eta=0/1", "Give a value like"),
    ],
)
def test_invalid_name_or_parameter_raises_input_error(name, message):
    with pytest.raises(itbench.InputError, match=message):
        itbench.create_model(name)
