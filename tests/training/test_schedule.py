"""One pretraining experience for each seed, and one frozen network after it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import itbench
from itbench.conditions.selection import build_plan
from itbench.core.names import Control, Extent
from itbench.execution.cache import Cache
from itbench.training.schedule import FRAMES_PER_CHUNK, PretrainingPlan
from itbench_stimuli import bundled

PLUGIN = '''
import json, uuid
from pathlib import Path
import numpy as np
import itbench


class Recorder:
    """Learns the mean first frame of an episode, and logs each call."""

    def __init__(self, seed, log):
        self.template, self.path = np.zeros(64), Path(log, f"{uuid.uuid4()}.json") if log else None
        self.calls = []

    def train(self, experience):
        images = experience.images.values
        for episode in experience.episodes:
            self.template += 0.1 * (images[episode[0], ::32, ::32].ravel() - self.template)
        self.log_call(["train", len(images), len(experience.episodes)])

    def respond(self, images):
        self.log_call(["respond", len(images), 0])
        return np.abs(images.values[:, 100:164:8, 100:164:8].reshape(-1, 64) - self.template)

    def log_call(self, call):
        self.calls.append(call)
        if self.path:
            self.path.write_text(json.dumps(self.calls))


@itbench.hookimpl
def itbench_models():
    options = {"parameters": {"log": ""}, "fingerprint": "1", "pretraining_objects": 70}
    return [itbench.ModelSpec("recorder", Recorder, **options)]
'''


@pytest.fixture
def run_recorder(tmp_path, no_report):
    (tmp_path / "recorder.py").write_text(PLUGIN)

    def run_model(model="recorder", conditions=("novel-size",), **options):
        options = {"objects": "1-3", "quick": True, "jobs": 1, "progress": False} | options
        plugin, out = tmp_path / "recorder.py", tmp_path / "run"
        return itbench.run(
            model, conditions=conditions, plugins=plugin, out=out, overwrite=True, **options
        )

    return run_model


def write_frames(directory, lengths):
    for episode, length in enumerate(lengths):
        (directory / f"clip{episode}").mkdir(parents=True)
        for frame in range(length):
            Image.new("L", (8, 8), 20 * episode + frame).save(
                directory / f"clip{episode}/{frame}.png"
            )
    return directory


@pytest.mark.integration
def test_one_frozen_network_answers_every_novel_condition(run_recorder, tmp_path):
    (log := tmp_path / "log").mkdir()
    run = run_recorder(
        f"recorder:log={log}", ["novel-size", "novel-rotation"], quick=False, seeds=1
    )
    instances = [json.loads(path.read_text()) for path in log.iterdir()]
    (calls,) = (calls for calls in instances if calls[0] == ["train", FRAMES_PER_CHUNK, 64])
    assert calls[1:] == [["train", 36, 6], ["respond", 27, 0], ["respond", 27, 0]]
    (subject,) = (s for s in run.metadata.models.values() if s.learns)
    assert subject.pretraining.description == "70 generated objects"


@pytest.mark.integration
def test_each_option_changes_the_cached_responses(run_recorder, tmp_path):
    frames = write_frames(tmp_path / "frames", [2, 3])
    options = [{"objects": 2}, {"objects": 3}, {"objects": 2, "motion": "smooth"}]
    options += [{"frames": frames}, {"frames": frames, "epochs": 2}, {"objects": 2}]
    sums = [
        run_recorder(pretraining=itbench.Pretraining(**each))
        .responses("recorder", "novel-size")
        .sum()
        .item()
        for each in options
    ]
    assert len(set(sums[:-1])) == 5 and sums[-1] == sums[0]


@pytest.mark.parametrize("count", [1, 64, 65, 1000])
def test_chunks_partition_a_prefix_of_one_sequence(count):
    chunks = PretrainingPlan().create_schedule(count).chunks
    assert [c.episode_range.start for c in chunks] == list(range(0, count, 64))
    assert [c.episode_range.stop for c in chunks] == [*range(64, count, 64), count]
    assert [c.frame_indices[0] for c in chunks] == list(range(0, 6 * count, FRAMES_PER_CHUNK))


def test_quick_run_takes_an_eighth_unless_the_size_is_given():
    for options, expected in ((None, 128), (itbench.Pretraining(objects=1000), 1000)):
        plan = PretrainingPlan.from_options(options, Extent.QUICK)
        assert plan.create_schedule().episode_count == expected


def test_controls_alter_only_the_temporal_order():
    schedule = PretrainingPlan().create_schedule(8, epochs=2)
    ordered, shuffled = (list(schedule.iter_calls(0, c)) for c in (Control.NONE, Control.SHUFFLED))
    assert [len(set(episode // 6)) for call in ordered for episode in call.episodes] == [1] * 16
    assert all(len(set(episode // 6)) > 1 for call in shuffled for episode in call.episodes)
    assert sorted(np.concatenate(shuffled[1].episodes)) == list(range(48))
    assert not list(schedule.iter_calls(0, Control.UNTRAINED))


@pytest.mark.parametrize("lengths", [[8, 8, 8], [2, 2, 2, 2, 2, 2], [9, 3, 9]])
def test_shuffled_control_mixes_frames_across_chunks(tmp_path, monkeypatch, lengths):
    monkeypatch.setattr("itbench.training.schedule.FRAMES_PER_CHUNK", 2)
    pretraining = itbench.Pretraining(frames=write_frames(tmp_path, lengths))
    ordered, shuffled = (
        [
            np.rint(255 * experience.images.values[episode, 128, 128]).astype(int)
            for experience in itbench.iter_experiences(pretraining, shuffled=is_shuffled)
            for episode in experience.episodes
        ]
        for is_shuffled in (False, True)
    )
    assert [levels.tolist() for levels in ordered] == [
        list(range(20 * episode, 20 * episode + length)) for episode, length in enumerate(lengths)
    ]
    assert list(map(len, shuffled)) == lengths
    assert sorted(np.concatenate(shuffled)) == sorted(np.concatenate(ordered))
    assert np.mean([len(set(levels // 20)) > 1 for levels in shuffled]) > 0.5


def test_experiences_give_their_index_in_the_schedule():
    experiences = itbench.iter_experiences(itbench.Pretraining(objects=1, epochs=3), colour=True)
    assert [(e.index, e.schedule_length, e.images.shape) for e in experiences] == [
        (index, 3, (6, 256, 256, 3)) for index in range(3)
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"objects": 70, "epochs": 1, "motion": "jumps"}, True),
        ({"objects": 71}, False),
        ({"epochs": 2}, False),
        ({"motion": "smooth"}, False),
    ],
)
def test_record_says_whether_the_experience_is_standard(options, expected):
    plan = PretrainingPlan.from_options(itbench.Pretraining(**options))
    assert plan.create_schedule(70).record.is_standard == expected


def test_cached_frames_equal_generated_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path))
    schedule = PretrainingPlan().create_schedule(2)
    generated = schedule.load_frames(schedule.chunks[0])
    monkeypatch.delattr(type(schedule.sequence), "read_episodes")
    np.testing.assert_array_equal(schedule.load_frames(schedule.chunks[0]), generated)
    assert len(Cache().list_entries()) == 1


@pytest.mark.integration
def test_frames_of_a_test_object_are_refused(tmp_path):
    frames = write_frames(tmp_path / "frames", [2])
    Image.fromarray(bundled("turntable").objects["2"][20].load()).save(frames / "clip0/9.png")
    options = {"conditions": "novel-size", "pretraining": itbench.Pretraining(frames=frames)}
    assert build_plan(objects="3-4", **options).pretraining.file_schedule.episode_count == 1
    with pytest.raises(itbench.InputError, match=r"2_200\.png, which shows a test object"):
        build_plan(objects="1-2", **options)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pretraining-objects", 0], "from 1 to 1,000,000, not 0"),
        (["--pretraining-epochs", 10**6], "from 1 to 1,000, not"),
        (["--pretraining-motion", "fast"], "jumps or smooth"),
        (["--pretraining-frames", "absent"], "does not exist"),
        (["--pretraining-frames", "frames", "--pretraining-objects", 3], "has 2 episode(s), not 3"),
    ],
)
def test_invalid_options_are_refused(cli, arguments, message):
    write_frames(Path("frames"), [1, 1])
    status, output = cli("run", "pixels", *arguments)
    assert status == 2 and message in output


@pytest.mark.integration
def test_exported_pretraining_gives_the_direct_scores(run_recorder, tmp_path):
    options = {"conditions": ["combined", "size"], "objects": "1-3", "seeds": 1, "progress": False}
    options["pretraining"] = itbench.Pretraining(objects=3, epochs=2)
    direct = run_recorder(quick=False, **options)
    export = itbench.export_stimuli(tmp_path / "export", **options)
    exec(PLUGIN, namespace := {})

    def load_images(directory, numbers):
        files = (export / directory / f"{number:06}.png" for number in numbers)
        return itbench.as_images(np.array([Image.open(file) for file in files]))

    (export / "recorder").mkdir()
    listings = [("experiences", "images", "image"), ("pretraining", "pretraining", "frame")]
    for listing, directory, column in listings:
        for step in pd.read_csv(export / f"{listing}.csv").itertuples():
            model, rows = namespace["Recorder"](step.seed, ""), pd.read_csv(export / step.episodes)
            if len(rows):
                episodes = list(rows.groupby("episode").indices.values())
                model.train(itbench.Experience(load_images(directory, rows[column]), episodes))
            probes = load_images("images", pd.read_csv(export / step.probes).image)
            np.save(export / "recorder" / f"{step.experience:04}.npy", model.respond(probes))
        scored = itbench.score(export / "recorder", jobs=1, out=tmp_path / listing, progress=False)
        is_complete = listing == "pretraining"
        assert any("pretraining.csv" in note for note in scored.metadata.notes) != is_complete
    pd.testing.assert_frame_equal(scored.criteria, direct.criteria)
    assert set(scored.card.control) == {"none", "untrained", "shuffled"}
