"""A Methods paragraph built from the manifest, and the BibTeX entries that it cites."""

import re
from collections.abc import Callable, Iterator

from itbench.core import protocol
from itbench.core.hashing import compute_digest
from itbench.core.names import Control, Extent, SubjectKind
from itbench.measures.intervals import RESAMPLES
from itbench.report.card import Card
from itbench.report.reasons import abbreviate_descriptions
from itbench.report.signatures import PRIOR_WORK, get_citation, list_signatures
from itbench.report.text import escape_latex, format_count, format_threshold, join_names
from itbench.results.manifest import Manifest, PropertyRecord
from itbench.results.stored_run import StoredRun

PAPER = """\
@article{robinson2015invariant,
  author = {Robinson, Leigh and Rolls, Edmund T.},
  title = {Invariant visual object recognition: biologically plausible approaches},
  journal = {Biological Cybernetics},
  volume = {109},
  pages = {505--535},
  year = {2015},
}"""
_ENTRY = re.compile(r"^\s*(@\w+\s*\{\s*([\w:./-]+)\s*,.*?)\s*(?=^\s*@|\Z)", re.M | re.S | re.A)
_CONTROL_PHRASES = {
    Control.UNTRAINED: "untrained",
    Control.SHUFFLED: "after training on shuffled episodes",
}

Escape = Callable[[object], str]
Cite = Callable[[list[str]], str]


def parse_citation(citation: str) -> dict[str, str]:
    """Return BibTeX entries by key. A citation in prose becomes the note of a `@misc` entry."""
    if entries := {key: entry for entry, key in _ENTRY.findall(citation)}:
        return entries
    key = f"note{compute_digest(citation)[:6]}"
    # BibTeX counts braces even where they are escaped.
    note = escape_latex(citation.replace("{", "(").replace("}", ")"))
    entry = f"@misc{{{key},\n  key = {{{key}}},\n  note = {{{note}}},\n}}"
    return {key: entry} if citation.strip() else {}


def build_bibliography(card: Card) -> str:
    """Return the BibTeX of the paper, and of every subject, image source and signature."""
    citations = [PAPER]
    for run in card.runs:
        citations += [subject.citation for subject in run.metadata.models.values()]
        citations += [source.bibtex for source in run.metadata.sources.values()]
        if signatures := list_signatures(run.metadata):
            citations += [PRIOR_WORK, *map(get_citation, signatures)]
    entries: dict[str, str] = {}
    for citation in citations:
        entries = parse_citation(citation) | entries
    return "\n\n".join(entries[key] for key in sorted(entries)) + "\n"


def describe_label(run: StoredRun, label: str, card: Card | None) -> str:
    """Return a subject's stored label, with any new names that it has on `card`."""
    aliases = {row.key.model: row.aliases for row in (card.rows if card else ()) if row.run is run}
    names = join_names(aliases.get(label, {}).values())
    return f"{label} (shown as {names})" if names else label


def build_paragraph(run: StoredRun, escape: Escape, cite: Cite, card: Card | None = None) -> str:
    """Describe `run`. `escape` and `cite` format text and BibTeX keys for the output format.

    It lists every subject of the run, each with the new names that it has on `card`.
    """
    manifest = run.metadata

    def append_citation(text: str, citation: str) -> str:
        keys = list(parse_citation(citation))
        return escape(text) + (cite(keys) if keys else "")

    def list_subjects(*kinds: SubjectKind) -> str:
        return join_names(
            append_citation(describe_label(run, label, card), subject.citation)
            for label, subject in manifest.models.items()
            if subject.kind in kinds
        )

    controls = list_subjects(SubjectKind.IMAGE_CONTROL)
    software = f"itbench {manifest.packages['itbench']}"
    software += f" (protocol version {manifest.protocol_version})"
    opening = "We scored"
    if manifest.has_reference_models:
        opening = "For the reference rows, the package's authors scored"
    sentences = [
        f"{opening} {list_subjects(SubjectKind.MODEL, SubjectKind.RECORDING) or controls} with "
        f"{escape(software)}, which tests properties of inferior temporal (IT) cortex set out by "
        f"{append_citation('Robinson and Rolls', PAPER)}."
    ]
    if sources := [
        append_citation(_describe_source(name, manifest), source.bibtex)
        for name, source in manifest.sources.items()
    ]:
        sentences.append(f"Images came from {'; '.join(sources)}.")
    sentences += map(escape, _iter_procedure_sentences(run))
    if effects := [
        append_citation(signature.title[:1].lower() + signature.title[1:], get_citation(signature))
        for signature in list_signatures(manifest)
    ]:
        sentences.append(
            f"As in {append_citation('Jacob et al.', PRIOR_WORK)}, we also measured published IT "
            f"effects, which decide no verdict: {'; '.join(effects)}."
        )
    if controls:
        sentences.append(f"The image controls were {controls}.")
    if phrases := [text for key, text in _CONTROL_PHRASES.items() if key in set(run.card.control)]:
        sentences.append(
            f"Models that learn from temporal order were also scored {join_names(phrases)}."
        )
    if references := list_subjects(SubjectKind.REFERENCE, SubjectKind.REFERENCE_CONTROL):
        sentences.append(
            f"Recordings from macaques, {references}, were scored by the same code on their "
            "own stimuli."
        )
    return " ".join(sentences)


def _describe_source(name: str, manifest: Manifest) -> str:
    source = manifest.sources[name]
    conditions: dict[int, list[str]] = {}
    for key, condition in manifest.conditions.items():
        if condition.source == name and not condition.neuron_counts:
            conditions.setdefault(condition.object_count or len(source.objects), []).append(key)
    usages = [f"{format_count(n, 'object')}, for {join_names(c)}" for n, c in conditions.items()]
    title = f"the rendered stand-ins {name}" if source.stand_in else name
    return f"{title} ({'; '.join(usages)})" if usages else title


def _describe_thresholds(record: PropertyRecord) -> str:
    by_threshold: dict[str, list[tuple[str, str]]] = {}
    for name, criterion in record.criteria.items():
        threshold = format_threshold(criterion.threshold)
        by_threshold.setdefault(threshold, []).append((name, criterion.description))
    return ", ".join(
        f"{join_names(abbreviate_descriptions(criteria))} ({threshold})"
        for threshold, criteria in by_threshold.items()
    )


def _iter_procedure_sentences(run: StoredRun) -> Iterator[str]:
    manifest = run.metadata
    if manifest.has_current_protocol:
        yield (
            f"Readouts saw random pools of at most {protocol.POOL_SIZE:,} responsive units "
            f"({protocol.POOL_DRAWS} draws), standardised on the training images. Cells were "
            f"chosen ({protocol.CELLS_PER_CLASS} for each object) and readouts fitted on "
            "training images only, and all scores come from held-out images. Accuracies are "
            "normalised so that chance is 0, and information is given less its mean over "
            f"{protocol.PERMUTATIONS} label permutations. Intervals hold 95% of {RESAMPLES:,} "
            "bootstrap resamples of seeds and objects. A verdict is marked as uncertain if under "
            f"{protocol.MIN_SUPPORT:.0%} of them give it."
        )
    if note := Card([run]).pretraining_note:
        yield f"Learners were pretrained once for each seed, and then frozen. {note}"
    if len(run.neural):
        yield (
            "Neural predictivity is the median over neurons of the Pearson correlation between "
            "recorded rates and cross-validated ridge predictions, with every fitted step inside "
            "the training fold."
        )
    if "predictivity_partial" in set(run.neural.metric):
        yield (
            "Partial predictivity removes the held-out predictions of Gabor filters. The intervals "
            "of both resample neurons, and objects or images."
        )
    measured = set(run.criteria.dropna(subset="value")["property"])
    if thresholds := [
        f"for {name}, {_describe_thresholds(record)}"
        for name, record in manifest.properties.items()
        if name in measured
    ]:
        yield f"The criteria were: {'; '.join(thresholds)}."
    versions = [
        f"condition {k} (version {c.version})"
        for k, c in manifest.conditions.items()
        if not c.builtin
    ]
    versions += [
        f"metric {k} (version {m.version})" for k, m in manifest.metrics.items() if not m.builtin
    ]
    if versions:
        yield f"Plugins supplied {join_names(versions)}."
    labels_by_seed_count: dict[int, list[str]] = {}
    for label, seed_count in run.scores.groupby("model", sort=False).seed.nunique().items():
        if manifest.models[str(label)].kind == SubjectKind.MODEL:
            labels_by_seed_count.setdefault(seed_count, []).append(str(label))
    for seed_count, labels in labels_by_seed_count.items():
        is_uniform = len(labels_by_seed_count) == 1
        subject = "Each model" if is_uniform else f"For {join_names(labels)}, the model"
        yield f"{subject} was run with {format_count(seed_count, 'seed')}."
    if any(subject.kind == SubjectKind.RECORDING for subject in manifest.models.values()):
        yield "For a recording, splits into training and held-out images replace seeds."
    if manifest.settings.extent == Extent.QUICK:
        yield "This was a quick run, without the controls of learning."
