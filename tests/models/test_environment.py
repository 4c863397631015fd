from importlib import metadata

import numpy as np
import pytest

import itbench


class Thumbnail:
    def __init__(self, seed): ...

    def respond(self, images):
        return np.asarray(images)[:, 128, ::16]


def test_environment_lists_the_installed_distributions(present):
    environment = present(Thumbnail).subject.environment
    for name in ("numpy", "scipy", "pillow"):
        assert environment[name] == metadata.version(name)


def test_new_version_invalidates_the_cache(present, monkeypatch, tmp_path):
    present(Thumbnail)
    assert present(Thumbnail).is_cached
    (tmp_path / "pillow-99.dist-info").mkdir()
    (tmp_path / "pillow-99.dist-info" / "METADATA").write_text("Name: Pillow\nVersion: 99\n")
    (tmp_path / "damaged-1.dist-info").mkdir()
    (tmp_path / "damaged-1.dist-info" / "METADATA").touch()
    monkeypatch.syspath_prepend(tmp_path)
    respond, batch_sizes = Thumbnail.respond, []
    monkeypatch.setattr(
        Thumbnail, "respond", lambda self, x: batch_sizes.append(len(x)) or respond(self, x)
    )
    assert present(Thumbnail).subject.environment["pillow"] == "99"
    assert 32 in batch_sizes


def test_declared_environment_is_read_on_every_run(present):
    class OnDevice(Thumbnail):
        def respond(self, images):
            return super().respond(images) * (device == "cuda")

        def describe_environment(self):
            return {"device": device}

    for device in ("cpu", "cuda"):
        result = present(OnDevice)
        assert result.subject.environment["device"] == device
        assert result.rates["views-9", 0].any() == (device == "cuda")


def test_invalid_description_is_a_fault(present):
    class Invalid(Thumbnail):
        def describe_environment(self):
            return "cpu"

    with pytest.raises(itbench.ModelError, match="describe_environment returned str"):
        present(Invalid)
