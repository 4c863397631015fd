"""The rules that turn measurements into verdicts, as one versioned value."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from itbench.core.criteria import Decision
from itbench.core.evidence import Evidence
from itbench.core.names import Control, Verdict
from itbench.core.protocol import PROTOCOL_VERSION
from itbench.core.specs import PropertySpec
from itbench.core.subject import RowKey, Subject
from itbench.discovery.registry import PluginError, Registry, RegistryEntry, call_plugin
from itbench.properties.evaluation import Evaluation, PropertyResult, evaluate_property


@dataclass(frozen=True)
class VerdictProtocol:
    """Properties with their thresholds. It can judge any scores of `MEASUREMENT_VERSION`."""

    version: str
    properties: Sequence[RegistryEntry[PropertySpec]]

    @classmethod
    def from_registry(cls, registry: Registry) -> "VerdictProtocol":
        """Return the current protocol, with the plugins' properties."""
        return cls(PROTOCOL_VERSION, list(registry.properties.entries.values()))

    def evaluate_properties(
        self,
        details: pd.DataFrame,
        subjects: Mapping[str, Subject],
        responded: Collection[tuple[str, str]] = (),
    ) -> Evaluation:
        """Evaluate every property on each layer that stands for IT, in the order of `subjects`.

        A model and control in `responded` gets a row even if it has only neural scores.
        """
        indices = details.groupby(list(RowKey._fields)).indices
        evidence = {
            key: Evidence(details.iloc[indices.get(key, [])], subject, control)
            for model, subject in subjects.items()
            for control in Control
            for layer in subject.it_layers
            if (key := RowKey(model, layer, control.value)) in indices
            or (model, control) in responded
        }
        evidence = {
            key: replace(row, untrained=evidence.get(key._replace(control=Control.UNTRAINED)))
            for key, row in evidence.items()
        }
        evaluation = Evaluation({key: {} for key in evidence})
        for entry in self.properties:
            spec = entry.spec
            try:
                with call_plugin(entry):
                    results = evaluate_property(spec, evidence)
            except PluginError as error:
                evaluation.errors.update(error.failures)
                decision = Decision(Verdict.UNMEASURED, note="The property's plugin failed.")
                results = dict.fromkeys(evidence, PropertyResult(decision))
            for key, result in results.items():
                evaluation.results[key][spec.name] = result
        return evaluation
