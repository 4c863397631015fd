"""The built-in published data sets."""

from itbench_stimuli.datasets import aloi, eth_80, kalfas_shapes, kriegeskorte_92, orl
from itbench_stimuli.datasets.caltech import CALTECH_101, CALTECH_256
from itbench_stimuli.datasets.coil import COIL_20, COIL_100
from itbench_stimuli.datasets.majaj_hong import COWLEY_V4, MAJAJ_HONG_640, MAJAJ_HONG_PUBLIC

DATASETS = {
    spec.name: spec
    for spec in (
        *(aloi.SPEC, COIL_20, COIL_100, orl.SPEC, CALTECH_256, CALTECH_101, eth_80.SPEC),
        *(MAJAJ_HONG_640, COWLEY_V4, kalfas_shapes.SPEC, kriegeskorte_92.SPEC, MAJAJ_HONG_PUBLIC),
    )
}
"""The `DatasetSpec` of each built-in data set, by name. Within a kind, in order of preference."""
