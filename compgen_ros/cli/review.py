"""compgen-ros review"""

import argparse
import dataclasses
import logging
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.cli.watch import add_page
from compgen_ros.core.errors import CompgenError
from compgen_ros.model.config import ModelConfig, model_folder
from compgen_ros.nodes.runner import stop_on_signals
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job
from compgen_ros.workflows.options import BagOptions

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_recordings(parser, BagOptions)
    shared.add_labels(parser, 'made if it is missing; default: labels.csv')
    add = parser.add_argument
    add('--model', metavar='DIR', help='propose with this model from the start, or "shipped"')
    add('--out', type=Path, metavar='DIR', help='for the model it learns; default: beside --labels')
    add('--cache', type=Path, metavar='DIR', help='for features; default: in ~/.cache')
    add_page(parser)


def run(options: argparse.Namespace) -> None:
    from compgen_ros.web.model_folder import own_record
    from compgen_ros.web.project import Project
    from compgen_ros.web.review import USUAL_PORT, review_app
    from compgen_ros.web.server import listen, serving
    from compgen_ros.web.session import Session

    labels = Path(options.labels or 'labels.csv')
    out = options.out or labels.with_name(f'{labels.stem}-model')
    model = model_folder(options.model) if options.model else None
    own_record(labels, out)
    if model and model.resolve() == out.resolve():
        raise CompgenError(f'{out} is learned again from {labels}, so leave --model out.')
    chosen = BagOptions(
        **{f.name: getattr(options, f.name) for f in dataclasses.fields(BagOptions)}
    )
    selection = dataclasses.replace(chosen.selection, every_camera=True)
    selection = selection.for_model(ModelConfig.load(model).stream) if model else selection
    job = Job(tuple(options.recordings), out, selection=selection, overrides=chosen.overrides)
    sources = open_sources(job.bags, selection)
    project = Project(job, sources, labels, model, options.cache, options.trust_model_labels)
    with (
        listen(options.port, USUAL_PORT) as listener,
        Session(project) as session,
        stop_on_signals() as stop,
        serving(review_app(session), listener, not options.no_browser) as address,
    ):
        print(address, flush=True)
        _log.info('Labels are saved in %s, and the model in %s. Ctrl-C ends this.', labels, out)
        if session.guesses and not options.trust_model_labels:
            _log.info(
                'Its %d model-labelled rows are only proposals, and teach nothing.', session.guesses
            )
        while not stop.wait(0.2):
            pass
