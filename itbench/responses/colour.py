"""Give a colour model's tasks their RGB images."""

from collections.abc import Sequence
from dataclasses import replace

from itbench.conditions.plan import Plan
from itbench.core.condition import Condition
from itbench.discovery.registry import PluginError
from itbench.errors import InputError, describe_exception
from itbench.responses.source import RunContext
from itbench.responses.tasks import ConditionTask
from itbench_stimuli import StimulusError, format_names


def add_colour(
    tasks: Sequence[ConditionTask], plan: Plan, context: RunContext
) -> list[ConditionTask]:
    """Return `tasks` with their colour conditions, and note the sources that remain grey."""
    conditions = dict.fromkeys(task.condition for task in tasks)
    colours = {grey: _build_colour_condition(grey, plan, context) for grey in conditions}
    colour_sources = {grey.source for grey, colour in colours.items() if colour}
    if grey_sources := sorted({grey.source for grey in conditions} - colour_sources):
        context.add_note(f"Colour models see grey images of {format_names(grey_sources)}.")
    return [replace(task, colour_condition=colours[task.condition]) for task in tasks]


def _build_colour_condition(grey: Condition, plan: Plan, context: RunContext) -> Condition | None:
    try:
        return plan.colour_builders[grey]() if grey in plan.colour_builders else None
    except StimulusError:
        raise
    except (Exception, SystemExit) as error:
        if grey.options.builtin and not isinstance(error, PluginError):
            raise
        reason = str(error) if isinstance(error, InputError) else describe_exception(error)
        context.add_note(f"Colour models see {grey.name} in grey: {reason.rstrip('.')}.")
        return None
