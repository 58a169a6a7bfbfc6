"""The process pool."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.parallel import in_parallel

ENDLESS = """
import os, signal, sys, time
from compgen_ros.core.parallel import in_parallel
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
def work(item):
    os.write(1, b'%d\\n' % os.getpid())
    time.sleep(600)
try:
    with in_parallel(work, 'ab', 2) as results:
        results[0]()
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_work_is_done_elsewhere_and_an_error_spoils_only_its_own_item():
    def work(item):
        if item == 'bad':
            raise CompgenError('unreadable')
        return item, os.getpid()

    with in_parallel(work, ['bad', 'good'], 2) as (bad, good):
        with pytest.raises(CompgenError, match='unreadable'):
            bad()
        item, process = good()
    assert item == 'good' and not psutil.pid_exists(process)


def test_a_dead_worker_is_an_error_and_not_a_hang():
    with (
        pytest.raises(ChildProcessError, match='memory'),
        in_parallel(os._exit, [9], 1, isolated=True) as results,
    ):
        results[0]()


@pytest.mark.parametrize(
    'send, number', [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)], ids=['ctrl-c', 'kill']
)
def test_workers_end_with_their_parent(send, number):
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    parent = subprocess.Popen([sys.executable, '-c', ENDLESS], start_new_session=True, **pipes)
    assert len({parent.stdout.readline(), parent.stdout.readline()}) == 2
    send(parent.pid, number)
    _, errors = parent.communicate(timeout=60)  # the workers hold these pipes while they live
    assert number == signal.SIGKILL or (parent.returncode, errors) == (130, '')
