"""compgen-ros review"""

import argparse
import dataclasses
import logging
from pathlib import Path

from compgen_ros.cli import options as shared
from compgen_ros.cli.watch import add_page
from compgen_ros.core.errors import CompgenError
from compgen_ros.model.config import ModelConfig
from compgen_ros.nodes.runner import stop_on_signals
from compgen_ros.sources.registry import open_sources
from compgen_ros.training.job import Job

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    add = parser.add_argument
    add('--labels', type=Path, default='labels.csv', metavar='CSV', help='made if it is missing')
    add('--model', metavar='DIR', help='propose with this model from the start, or "shipped"')
    add('--out', type=Path, metavar='DIR', help='for the model it learns; default: beside --labels')
    add('--cache', type=Path, metavar='DIR', help='for features; default: in ~/.cache')
    add('--completion', choices=shared.COMPLETIONS, help='what ends an action')
    shared.add_whole(parser)
    add_page(parser)


def run(options: argparse.Namespace) -> None:
    from compgen_ros.web.model_folder import check_folder
    from compgen_ros.web.plan import Plan
    from compgen_ros.web.review import USUAL_PORT, review_app
    from compgen_ros.web.server import listen, serving
    from compgen_ros.web.session import Session

    labels = options.labels
    out = options.out or labels.with_name(f'{labels.stem}-model')
    model = shared.named_model(options.model) if options.model else None
    check_folder(labels, out)
    if model and model.resolve() == out.resolve():
        raise CompgenError(f'{out} is learned again from {labels}, so leave --model out.')
    selection = dataclasses.replace(shared.selection(options), every_camera=True)
    selection = selection.for_model(ModelConfig.load(model).stream) if model else selection
    job = Job(tuple(options.bags), out, selection=selection, overrides=shared.overrides(options))
    sources = open_sources(job.bags, selection)
    plan = Plan(job, sources, labels, model, options.cache)
    with (
        listen(options.port, USUAL_PORT) as listener,
        Session(plan) as session,
        stop_on_signals() as stop,
        serving(review_app(session), listener, not options.no_browser) as address,
    ):
        print(address, flush=True)
        _log.info('Labels are saved in %s, and the model in %s. Ctrl-C ends this.', labels, out)
        while not stop.wait(0.2):
            pass
