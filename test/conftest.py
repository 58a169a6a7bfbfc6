import contextlib
import json
import logging
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT, rewrite, wait_until

from compgen_ros.cli.main import main

# All ROS traffic stays on this machine, in a domain of this run's own.
os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
if os.environ.get('ROS_DISTRO') == 'humble':
    os.environ['ROS_LOCALHOST_ONLY'] = '1'
os.environ['ROS_DOMAIN_ID'] = str(1 + os.getpid() % 100)
os.environ.pop('ROS_STATIC_PEERS', None)
os.environ['GLOO_SOCKET_IFNAME'] = 'lo'
os.environ.setdefault('OMP_NUM_THREADS', '1')  # tests run side by side

STANDINS = ROOT / 'test' / 'standins'


def pytest_collection_finish():
    """ROS 2's own pytest plugins import `launch`, which stops loggers from passing records on."""
    logging.setLoggerClass(logging.Logger)
    for name in list(logging.root.manager.loggerDict):
        if name.startswith('compgen_ros'):
            logging.getLogger(name).propagate = True


@pytest.fixture(scope='session')
def inputs():
    """Files from other projects: bags/, and a recording of CoppeliaSim's protocol."""
    if 'COMPGEN_TEST_INPUTS' not in os.environ:
        pytest.skip('COMPGEN_TEST_INPUTS does not name a folder of third-party inputs')
    return Path(os.environ['COMPGEN_TEST_INPUTS'])


@pytest.fixture(scope='session')
def bag(tmp_path_factory):
    """Twelve labelled actions, and some `nothing`."""
    out = tmp_path_factory.mktemp('generated') / 'data'
    options = [
        '--condition',
        'V2-C6-O9',
        '--split',
        'validation',
        '--episodes',
        '12',
        '--seed',
        '7',
    ]
    assert main(['generate', str(out), *options, '--jobs', '1']) == 0
    return out / 'bag0000'


@pytest.fixture(scope='session')
def short_bag(bag):
    """Its first 32 seconds."""
    return rewrite(bag, bag.parent.with_name('short'), end=32)


@pytest.fixture
def cli(capfd):
    """Runs compgen-ros in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert code == status, err
        lines = [json.loads(line) for line in out.splitlines()] if '--json' in arguments else None
        return SimpleNamespace(out=out, err=err, json=lines)

    return run


@pytest.fixture
def ros(tmp_path):
    pytest.importorskip('rclpy')
    from ros_rig import Rig

    with contextlib.closing(Rig(tmp_path)) as rig:
        yield rig


class StandIn:
    """The CoppeliaSim stand-in, as a process that can be killed and started again."""

    def __init__(self, port):
        self.port = port
        self.process = None

    def start(self, *options):
        script = STANDINS / 'coppelia_server.py'
        self.process = subprocess.Popen([sys.executable, script, str(self.port), *options])
        wait_until(self._listens)
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(('127.0.0.1', self.port)) == 0

    def user(self):
        """The `sim` of another client, who presses the buttons."""
        from coppeliasim_zmqremoteapi_client import RemoteAPIClient

        client = RemoteAPIClient('127.0.0.1', self.port)
        client.socket.RCVTIMEO, client.socket.LINGER = 10_000, 0
        return client.require('sim')

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


@pytest.fixture
def coppelia(free_port):
    pytest.importorskip('pybullet')
    standin = StandIn(free_port)
    yield standin
    standin.kill()


@pytest.fixture
def pyrep(monkeypatch):
    pytest.importorskip('pybullet')
    monkeypatch.syspath_prepend(STANDINS)
    monkeypatch.setenv('DISPLAY', ':stand-in')
