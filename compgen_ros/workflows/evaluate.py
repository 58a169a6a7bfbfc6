"""Scores a model on labelled recordings."""

from __future__ import annotations

import logging
from typing import Any

from compgen_ros.annotations.registry import open_store
from compgen_ros.evaluation import scores
from compgen_ros.evaluation.pages import report_page
from compgen_ros.evaluation.report import write_report
from compgen_ros.workflows.options import ModelOptions, PathLike, Recordings, optional_path

_log = logging.getLogger(__name__)


def evaluate(recordings: Recordings, **options: Any) -> dict[str, Any]:
    """The scores, under the keys of `eval --json`. The options are those of `score`."""
    return score(recordings, **options).summary()


def score(
    recordings: Recordings,
    *,
    labels: PathLike | None = None,
    trust_model_labels: bool = False,
    given_boundaries: bool = False,
    report: PathLike | None = None,
    **options: Any,
) -> scores.Evaluation:
    """Caption the recordings, and compare the captions with `labels`, or else with their own."""
    chosen, page = ModelOptions(**options), report_page(optional_path(report))
    model, settings = chosen.loaded, chosen.settings
    sources = chosen.open(recordings, model)
    store = open_store(
        optional_path(labels),
        sources,
        settings.inputs.joints,
        model.config.vocabulary,
        strict=False,
        trust_model_labels=trust_model_labels,
    )
    result = scores.evaluate(
        model, sources, settings, store, given_boundaries, chosen.withhold_below
    )
    for caveat in result.caveats():
        _log.warning('warning: %s', caveat)
    if page:
        write_report(page, result, model, settings)
        _log.info('Wrote %s.', page)
    return result
