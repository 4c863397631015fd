"""Stored runs and exports identify a condition by its digest, so a released one never changes."""

import pytest

from itbench.conditions.selection import build_plan

# Condition, seed and digest on the bundled images. The release that wrote format 1 computed all,
# except for `scramble`, whose bundled heads are those of protocol 3.
DIGESTS = [
    ("exemplars-5", 0, "ddd1fbafe06f05da2619090a8d20069ce703495cafd90bb642e8abab948e0c1e"),
    ("exemplars-5", 1, "cd2559088eecffaca3f36eb0c4e8daa0add07789aecb2525f16ea02a7339aca1"),
    ("exemplars-15", 0, "e073e9c78857ba981a98d2df6d9d5145a1aa7a19b2aefbbb6a5e614564246804"),
    ("exemplars-15", 1, "b56b9d85f7d51da3058a469507de05050f15ad4ee55b5be23c3fc85df00a82a4"),
    ("exemplars-30", 0, "82dd08af5e19f73127c52002a6b19fd331953a5aefd926b83cd1400d85be155f"),
    ("exemplars-30", 1, "8cd8a0fffe773f631d01f173b06f1e3088b146b27f55026e2a1ad6f5451bde4b"),
    ("views-4", 0, "eb7ddae0be66145b6ec92d052df37d93d9db1b8096d029aa085866ce61abd8a4"),
    ("views-9", 0, "cc503a56346309cffdda4e276514dda87699ce870fda2e37e3b7a0bac9197b28"),
    ("views-18", 0, "a35c7df1366402afd6457f965eef9c08b6dfacf151aa78f6f6e7dd52567ccce0"),
    ("novel-objects", 0, "c69d19bc0939c8ce366a9597d08c97eecba77937502cbb13c130c897497a4806"),
    ("position", 0, "617b0693fb49a556f9f39608b604b15dfab9b9b52caf20dc7a259d4a4f3f8e8f"),
    ("size", 0, "be09560c1e9e7a8e9b8de73bc143154c6b9f80031d9178769d176520ab1c61db"),
    ("rotation", 0, "10df6f5aa113d6a0b5187f70d0fcedc99804b7258778d663c3879c49f2e1e204"),
    ("contrast", 0, "f9048147043d6f59360cf6dfe561d5486890394ef9b67b15cba17f5d282b74e7"),
    ("lighting", 0, "7de87a2eb60163604f8fafee6b4e25b968321eae0275d7803239801f0c619b7e"),
    ("swap", 0, "a51fa99f81621affbb504994ce125e560b7ef9d08cf6a8e1404c3e5dfc5235b1"),
    ("swap-size", 0, "957bdb442ff253d42b1da58856862e45db4b1694bdd92c7f7d4f5bf536d81ad8"),
    ("scramble", 0, "12477f1bf3f5a4251894ea70a15b394ef0bf6c7252c31a15c54e7072e364992e"),
    ("lettering", 0, "fcb7561057f8b6d4e2f89272aab13e017c5e2dcd1af3bf0b08ec5a2d25e9c7fc"),
    ("jittered", 0, "d05561663c5cfdfebee30db528be0fc12b4f54d9020fa5689ad8c0cf2ac4b9c4"),
]


@pytest.fixture(scope="module")
def plan():
    return build_plan(conditions=[name for name, _, _ in DIGESTS], seeds=2)


@pytest.mark.integration
@pytest.mark.parametrize(("name", "seed", "expected"), DIGESTS)
def test_condition_has_its_released_digest(plan, name, seed, expected):
    (condition,) = (condition for condition in plan.conditions[seed] if condition.name == name)
    assert condition.digest == expected
