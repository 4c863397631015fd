"""The audit of a model's declared synapses, which the locality test reads."""

from itbench.models.audit.observation import audit_synapses, is_required, load_images

__all__ = ["audit_synapses", "is_required", "load_images"]
