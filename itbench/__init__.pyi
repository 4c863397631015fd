from .api.benchmark import run
from .api.evaluator import Evaluator
from .api.export import export_stimuli
from .api.models import create_model
from .api.neural import NeuralComparison, compute_predictivity, compute_rsa
from .api.replication import replicate
from .api.reports import Report, merge_runs
from .api.runs import Run, load_reference_models, load_run
from .api.scoring import score
from .api.training import freeze_model, iter_experiences, load_model, pretrain_model, save_model
from .api.validation import check
from .core.arrays import as_images, layered
from .core.condition import (
    Condition,
    ConditionUnavailableError,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from .core.criteria import Criterion, Decision
from .core.evidence import Evidence
from .core.model import Experience, Learning, Model, ModelSpec, Synapses
from .core.names import Control, Probe, Verdict
from .core.neural import NeuralResponses, NeuralScore
from .core.pretraining import Pretraining
from .core.responses import Responses, Score
from .core.signature import Signature
from .core.specs import (
    ConditionSpec,
    CriterionSpec,
    FigureSpec,
    MetricSpec,
    PropertySpec,
    Threshold,
)
from .core.state import Stateful, validate_state
from .discovery.fingerprints import fingerprint_files
from .discovery.hooks import hookimpl
from .discovery.registry import DatasetSpec
from .errors import InputError, ModelError
from .measures.intervals import Estimate

__all__ = [
    "Condition",
    "ConditionSpec",
    "ConditionUnavailableError",
    "Control",
    "Criterion",
    "CriterionSpec",
    "DatasetSpec",
    "Decision",
    "Estimate",
    "Evaluator",
    "Evidence",
    "Experience",
    "FigureSpec",
    "InputError",
    "Learning",
    "MetricSpec",
    "Model",
    "ModelError",
    "ModelSpec",
    "NeuralComparison",
    "NeuralResponses",
    "NeuralScore",
    "ObjectSelection",
    "Pretraining",
    "Probe",
    "PropertySpec",
    "Report",
    "Responses",
    "Run",
    "Score",
    "Signature",
    "Stateful",
    "Synapses",
    "Threshold",
    "Verdict",
    "as_images",
    "check",
    "compute_predictivity",
    "compute_rsa",
    "create_condition",
    "create_model",
    "create_presentation",
    "export_stimuli",
    "fingerprint_files",
    "freeze_model",
    "hookimpl",
    "iter_experiences",
    "layered",
    "load_model",
    "load_reference_models",
    "load_run",
    "merge_runs",
    "pretrain_model",
    "replicate",
    "run",
    "save_model",
    "score",
    "validate_state",
]
