"""The parameters of the VisNet models. docs/visnet.md and docs/visnet-sfa.md give their sources."""

from dataclasses import dataclass

from itbench import InputError

LAYERS = ("V2", "V4", "TEO", "TE")
SIDES = (32, 64, 128)
RULES = ("trace", "same-step", "hebb")
SFA_PRETRAINING_OBJECTS = 3072


@dataclass(frozen=True)
class Parameters:
    """VisNet settings. 4-tuples apply to V2, V4, TEO and TE; 3-tuples to V4, TEO and TE."""

    side: int = 128
    """Neurons along a side of each layer."""
    v1_synapses: tuple[int, ...] = (8, 16, 32, 44)
    """A V2 neuron's synapse count for each spatial frequency, highest first."""
    radius: tuple[float, ...] = (48.0, 64.0, 64.0, 64.0)
    """The radius containing 67% of a neuron's sources: pixels for V2, else 128ths of a side."""
    sigma: tuple[float, ...] = (1.38, 2.7, 4.0, 6.0)
    """The width of lateral inhibition, in neurons."""
    delta: tuple[float, ...] = (1.5, 1.5, 1.6, 1.4)
    """The strength of lateral inhibition."""
    active: tuple[float, ...] = (0.08, 0.02, 0.02, 0.02)
    """The fraction of neurons above the threshold."""
    beta: tuple[float, ...] = (190.0, 40.0, 75.0, 26.0)
    """The slope of the sigmoid."""
    rule: str = "trace"
    alpha: tuple[float, ...] = (0.3, 0.1, 0.1)
    """The learning rate."""
    eta: tuple[float, ...] = (0.6, 0.8, 0.8)
    """The fraction of the trace retained after each presentation."""
    clear_trace: bool = True
    """Whether the trace is reset at the start of each episode."""

    # Extensions used by `visnet-adaptive`, disabled by default.
    pooling: float = 0.0
    """The standard deviation, in pixels, over which complex cells pool. 0: simple cells."""
    adaptation: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The rate, per presentation, at which a neuron's threshold follows its own activation."""
    fatigue: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In training, a neuron's drive is divided by 1 + fatigue * its recent mean rate."""
    graded: bool = False
    """Whether rates are scaled by drive / mean winner drive, clipped to 0..1."""

    def __post_init__(self) -> None:
        for name, choices in (("side", SIDES), ("rule", RULES)):
            if (value := getattr(self, name)) not in choices:
                listed = ", ".join(map(str, choices))
                raise InputError(f"VisNet's {name} must be one of {listed}, not {value!r}.")
        for name, (count, low, high) in _RANGES.items():
            values = getattr(self, name)
            if len(values) != count:
                raise InputError(f"VisNet's {name} takes {count} values, not {len(values)}.")
            if not all(low <= value <= high for value in values):
                raise InputError(f"VisNet's {name} must lie in {low:g} to {high:g}, not {values}.")
        if not any(self.v1_synapses):
            raise InputError("VisNet's v1_synapses must have a value above 0.")
        if self.pooling and not 1 <= self.pooling <= 64:
            raise InputError(f"VisNet's pooling must be 0, or 1 to 64 pixels, not {self.pooling}.")


_RANGES = {
    "v1_synapses": (4, 0, 400),
    "radius": (4, 1, 1000),
    "sigma": (4, 0.1, 128),
    "delta": (4, 0, 100),
    "active": (4, 0.001, 0.5),
    "beta": (4, 1, 10_000),
    "alpha": (3, 0, 100),
    "eta": (3, 0, 1),
    "adaptation": (3, 0, 1),
    "fatigue": (3, 0, 10_000),
}

ADAPTIVE_PARAMETER_NAMES = ("pooling", "adaptation", "fatigue", "graded")
ADAPTIVE = Parameters(
    v1_synapses=(0, 0, 50, 50),
    active=(0.015, 0.02, 0.02, 0.02),
    beta=(190.0, 190.0, 190.0, 190.0),
    alpha=(0.1, 0.1, 0.1),
    pooling=8.0,
    adaptation=(0.01, 0.01, 0.01),
    fatigue=(100.0, 100.0, 0.0),
    graded=True,
)


@dataclass(frozen=True)
class SfaParameters:
    """`visnet-sfa` settings. A learning rate or gain of 0 disables its mechanism."""

    v1_inhibition: float = 0.35
    """The weight of the energy at nearby orientations and scales, subtracted from each cell."""
    pools: int = 256
    """V4 units, and V2 units at each position."""
    v2_rate: float = 0.28
    v2_trace: float = 0.3
    """The weight of the pool's trace in V2's rule."""
    fovea: float = 40.0
    """The standard deviation, in pixels, of V4's pooling about the centre of gaze."""
    v4_rate: float = 1.15
    slow_units: int = 56
    slow_rate: float = 0.75
    bypass: float = 0.22
    """The weight of TE's local V2 input, relative to its slow input."""

    def __post_init__(self) -> None:
        for name, (low, high) in _SFA_RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"visnet-sfa's {name} must lie in {low} to {high}, not {value}.")


_SFA_RANGES = {
    "v1_inhibition": (0, 1),
    "pools": (16, 2048),
    "v2_rate": (0, 10),
    "v2_trace": (0, 10),
    "fovea": (6, 10_000),
    "v4_rate": (0, 10),
    "slow_units": (8, 1024),
    "slow_rate": (0, 10),
    "bypass": (0, 100),
}
