"""The README's commands run, and the reference names what the product has."""

import argparse
import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import ROOT

from compgen_ros import __version__
from compgen_ros.cli.verbs import VERBS
from compgen_ros.nodes import settings

PAGES = [
    ROOT / 'README.md',
    ROOT / 'CHANGELOG.md',
    *(ROOT / 'docs').glob('*.md'),
    ROOT / 'models/tabletop/README.md',
]
REFERENCE = (ROOT / 'docs' / 'reference.md').read_text()
BLOCKS = re.findall(r'```bash\n(.*?)```', PAGES[0].read_text(), re.DOTALL)


def bash(script, folder, **variables):
    inherited = {key: value for key, value in os.environ.items() if 'MAKE' not in key}
    path = f'{Path(sys.executable).parent}{os.pathsep}{os.environ["PATH"]}'
    environment = {**inherited, 'PATH': path, **variables}
    return subprocess.check_output(['bash', '-ec', script], cwd=folder, env=environment, text=True)


def test_the_demo_command():
    if not Path(sys.prefix, 'test.installed').exists():
        pytest.skip('outside `make test`, this would install a whole environment')
    demo = BLOCKS[0].splitlines()[0]
    out = bash(demo, ROOT, ARGS='--episodes 2 --seed 3 --speed 5 --no-window', VENV=sys.prefix)
    assert re.search(r'^2 actions, 2 captions, 2 correct', out, re.MULTILINE), out


def test_the_offline_commands(tmp_path):
    if not Path(sys.prefix, 'bin', 'compgen-ros').exists():
        pytest.skip('in a workspace, the command is `ros2 run compgen_ros compgen-ros`')
    (tmp_path / '.venv').symlink_to(sys.prefix)
    [block] = [block for block in BLOCKS if 'compgen-ros' in block]
    out = bash(block, tmp_path)
    assert (
        len(re.findall(r'^ +[\d.]+ +[\d.]+  pushed (left|right) \w+ \w+', out, re.MULTILINE)) >= 9
    )
    assert float(re.search(r'^sentences\D+([\d.]+)%.* of 10', out, re.MULTILINE)[1]) >= 90
    assert '<html' in (tmp_path / 'runs/report/index.html').read_text()


def verb_parser(name):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    VERBS[name][0].add_arguments(parser)
    return parser


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text()
    lines = text.replace('\\\n', '')
    for verb, rest in re.findall(r'^compgen-ros ([\w-]+)([^#\n]*)', lines, re.MULTILINE):
        assert verb_parser(verb).parse_args(rest.split())
    for link, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', text):
        target = page.parent / link if link else page
        assert target.exists()
        if anchor:
            titles = re.findall(r'^#+ (.*)', target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r'[^\w -]', '', title).replace(' ', '-') for title in titles]


def test_the_reference_has_every_parameter_verb_and_option():
    kinds = settings.CaptionerParameters, settings.RecorderParameters, settings.SimParameters
    kinds += (settings.LivePageParameters,)
    parameters = [field.name for kind in kinds for field in dataclasses.fields(kind)]
    options = {o for verb in VERBS for o in verb_parser(verb)._option_string_actions}
    for name in [*parameters, *VERBS, *(options - {'-h', '--help'})]:
        assert re.search(f'`{name}[` ]', REFERENCE), name


def test_the_version_is_the_same_everywhere():
    assert ElementTree.parse(ROOT / 'package.xml').findtext('version') == __version__
    assert f"version='{__version__}'" in (ROOT / 'setup.py').read_text()
