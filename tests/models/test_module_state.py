import importlib
import sys

import pytest

import itbench
from itbench.models.copying import deserialise_model, serialise_model

SOURCE = """
import threading
LOCK, MISSING, OFFSET = threading.Lock(), object(), 0

class Model:
    gain = 1

    def get_state(self, argument=MISSING):
        import stateful_settings
        return OFFSET, self.gain, stateful_settings.OPTIONS["rate"], argument is MISSING

    def respond(self, images):
        return images.values[:, 128] * self.gain + OFFSET
"""


def remove_modules():
    for name in ("stateful_net", "stateful_settings"):
        sys.modules.pop(name, None)


@pytest.fixture
def net(tmp_path, monkeypatch):
    (tmp_path / "stateful_net.py").write_text(SOURCE)
    (tmp_path / "stateful_settings.py").write_text("OPTIONS = {'rate': 0}")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("stateful_net")
    remove_modules()


def test_copy_keeps_globals_class_attributes_and_lazily_imported_state(net):
    net.OFFSET, net.Model.gain = 2, 3
    importlib.import_module("stateful_settings").OPTIONS["rate"] = 4
    pickled = serialise_model(net.Model())
    remove_modules()
    assert deserialise_model(pickled).get_state() == (2, 3, 4, True)


SETTINGS = "RATE = 0\ndef get_rate(): return RATE\nclass Rule:\n    rate = 0"
UNRELATED = "VALUE = 1\nclass Table: ...\nTABLE = Table()"


@pytest.fixture
def import_package(tmp_path, monkeypatch):
    """Import the package `lab`, whose `net.Model.train` has the given body."""

    def import_net(body, header=""):
        sources = {
            "lab/__init__": "",
            "lab/settings": SETTINGS,
            "lab/analysis": UNRELATED,
            "analysis": UNRELATED,
            "lab/net": f"{header}\nclass Model:\n    analysis = 0\n"
            f"    def train(self):\n        {body}",
        }
        (tmp_path / "lab").mkdir()
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        for name in ("analysis", "lab.analysis", "lab.settings"):
            importlib.import_module(name)
        sys.modules["lab.settings"].RATE = sys.modules["lab.settings"].Rule.rate = 4
        return importlib.import_module("lab.net")

    yield import_net
    remove_package()


def remove_package():
    for name in [name for name in sys.modules if name.split(".")[0] in ("lab", "analysis")]:
        del sys.modules[name]


def copy_model(model):
    pickled = serialise_model(model)
    remove_package()
    return deserialise_model(pickled)


DECORATOR = "from .settings import get_rate\ndef wrap(f): return lambda: f()\n"


@pytest.mark.integration
@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("return lab.settings.RATE", "import lab.settings"),
        ("return get_rate()", "from lab.settings import get_rate"),
        ("return Rule().rate", "from lab.settings import Rule"),
        ("import lab.settings; return lab.settings.RATE", ""),
        ("import lab.settings as s; return s.RATE", ""),
        ("from . import settings; return settings.RATE", ""),
        ("from .settings import RATE; return RATE", ""),
        ("return getattr(settings, 'Rule').rate", "from . import settings"),
        ("return globals()['get_rate']()", "from .settings import get_rate"),
        ("return f()", DECORATOR + "import functools\nf = functools.cache(lambda: get_rate())"),
        ("return f()", DECORATOR + "@wrap\ndef f(): return get_rate()"),
        ("return f()", DECORATOR + "def f(g=get_rate): return g()"),
        ("return self.rate\n    @property\n    def rate(self): return get_rate()", DECORATOR),
        ("with LOCK: return get_rate()", DECORATOR + "import threading\nLOCK = threading.Lock()"),
    ],
)
def test_copy_keeps_state_that_only_train_reads(import_package, body, header):
    assert copy_model(import_package(body, header).Model()).train() == 4
    assert not {"analysis", "lab.analysis"} & set(sys.modules)


@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("return self.analysis", ""),
        ("return 0", "def main():\n    import analysis, lab.analysis"),
    ],
)
def test_unused_module_is_not_imported(import_package, body, header):
    net = import_package(body, header)
    net.results = sys.modules["analysis"].Table()
    assert copy_model(net.Model()).train() == 0
    assert not {"analysis", "lab.analysis", "lab.settings"} & set(sys.modules)


def test_failing_import_in_a_method_that_is_never_called_is_ignored(import_package, tmp_path):
    net = import_package("return 0\n    def plot(self):\n        from analysis import VALUE")
    (tmp_path / "analysis.py").write_text("raise SystemExit")
    assert copy_model(net.Model()).train() == 0


@pytest.mark.integration
def test_model_whose_source_changed_after_import_is_refused(net, tmp_path):
    (tmp_path / "stateful_net.py").write_text(SOURCE.replace("[:, 128]", "[:, 64]"))
    with pytest.raises(itbench.ModelError, match="copy in a worker gives other responses"):
        itbench.run(net.Model(), conditions="lettering", quick=True, jobs=1, out=tmp_path / "run")


@pytest.mark.integration
def test_model_that_loses_state_in_pickling_is_refused():
    class Model:
        gain = 1

        def __getstate__(self):
            return {}

        def respond(self, images):
            return images.values[:, 128] * self.gain

    model = Model()
    model.gain = 2
    with pytest.raises(itbench.ModelError, match=r"other\s+responses"):
        itbench.check(model)
