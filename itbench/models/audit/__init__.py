"""The audit of a model's learning, which the locality test reads."""

from itbench.models.audit.classification import audit_model, is_required, load_images
from itbench.models.audit.intervention import ReplaySource

__all__ = ["ReplaySource", "audit_model", "is_required", "load_images"]
