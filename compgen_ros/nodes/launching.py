"""The pieces that the launch files share.

An argument that is left empty is not passed on, so the params file or the node's default decides.
`ros2 launch` runs under the system's Python, which has ROS and PyYAML but none of our libraries.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from compgen_ros.core.errors import CompgenError
from compgen_ros.nodes.settings import (
    CaptionerParameters,
    LivePageParameters,
    RecorderParameters,
    SimParameters,
)

_TOPICS = {'image_topic': 'camera/image_raw', 'joint_topic': 'joint_states'}
_SENSORS = ('cameras', 'joint_topics')
_PAGE_NOTICES = 7.0  # seconds

Given = Mapping[str, str]
"""The launch arguments."""


def common(use_sim_time: bool = False) -> list[Any]:
    """The arguments that every launch file takes."""
    return [
        _argument('namespace', 'Namespace of the nodes and their topics'),
        _argument('params_file', 'YAML file with any further parameters'),
        _argument('use_sim_time', 'Follow /clock', str(use_sim_time).lower()),
        *(_argument(name, f'Used in place of {topic}', topic) for name, topic in _TOPICS.items()),
    ]


def simulator(demo: bool = False) -> list[Any]:
    """In the `demo`, it starts once the other nodes are connected to it and to one another."""
    names = ['simulator', 'condition', 'split', 'seed', 'episodes', 'speed', 'autoplay', 'scene']
    arguments = {name: name for name in [*names, 'pace', 'showcase', 'host', 'port', 'scene_file']}

    def fixed(given: Given) -> dict[str, object]:
        recorders = int(bool(given.get('record')))
        gate = {'wait_for': 1 + recorders, 'listeners': recorders + _has_page(given)}
        return {'use_sim_time': False, **(gate if demo else {})}

    showcase = [_argument('showcase', 'Open with real actions and miss seldom', 'true')] * demo
    return [*showcase, *_node('sim_bridge', SimParameters, arguments, fixed)]


def captioner() -> list[Any]:
    """The captioner and its arguments."""
    names = ['model', 'runtime', 'completion', 'action_name', 'joints', 'flip', 'rotate', *_SENSORS]
    arguments = {name: name for name in [*names, 'units', 'clock', 'withhold_below']}
    return _node('captioner', CaptionerParameters, arguments)


def recorder(optional: bool) -> list[Any]:
    """The recorder and its arguments. An `optional` one starts only with `record:=DIR`."""
    arguments = {'record': 'out', 'raw': 'raw', **{name: name for name in _SENSORS}}
    record = [_argument('record', 'Folder for a new bag; empty for no recording')] * optional
    node = _node(
        'recorder', RecorderParameters, arguments, when=lambda g: g['record'] or not optional
    )
    return [*record, *node]


def live_page() -> list[Any]:
    """The live page, which starts only with `web:=true`."""
    arguments, fixed = {'web_port': 'port'}, {'use_sim_time': False}
    web = _argument('web', 'Serve the live page, and print its address', 'false')
    return [web, *_node('live_page', LivePageParameters, arguments, lambda _: fixed, _has_page)]


def _has_page(given: Given) -> bool:
    wanted = yaml.safe_load(text := given.get('web', 'false'))
    if wanted not in (True, False):
        raise CompgenError(f'web is "{text}", but must be true or false.')
    return bool(wanted)


def _argument(name: str, description: str, default: str = '') -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def _declare(name: str, field: dataclasses.Field[Any]) -> DeclareLaunchArgument:
    choices = ', '.join(filter(None, field.metadata['choices']))
    default = f'; {field.default} unless set' * (field.default not in ('', ()))
    return _argument(name, field.metadata['help'] + f' ({choices})' * bool(choices) + default)


def _params_files(text: str) -> list[Path]:
    """launch_ros only warns of a missing file, and starts the node without it."""
    if not text:
        return []
    path = Path(text).expanduser().absolute()
    if not path.is_file():
        raise CompgenError(f'params_file is {text}, but there is no file {path}.')
    return [path]


def _node(
    name: str,
    kind: Any,
    arguments: Mapping[str, str],
    fixed: Callable[[Given], Mapping[str, object]] = lambda _: {},
    when: Callable[[Given], object] = lambda _: True,
) -> list[Any]:
    """Declare `arguments`, each of which sets a parameter of `kind`, and start the node."""
    fields = {field.name: field for field in dataclasses.fields(kind)}

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        values = {'use_sim_time': yaml.safe_load(given['use_sim_time']), **fixed(given)}
        for argument, parameter in arguments.items():
            if (text := given[argument]) and isinstance(fields[parameter].default, str):
                values[parameter] = ParameterValue(text, value_type=str)
            elif text:
                values[parameter] = yaml.safe_load(text)
        node = Node(
            package='compgen_ros',
            executable=name,
            namespace=given['namespace'],
            parameters=[*_params_files(given['params_file']), values],
            remappings=[(topic, given[argument]) for argument, topic in _TOPICS.items()],
            output='screen',
            sigterm_timeout='60' if name == 'recorder' else '5',  # it may have a backlog to write
            on_exit=shut_down,
        )
        return [node] if when(given) else []

    def shut_down(event: Any, context: LaunchContext) -> Any:
        """After a failure, the page gets the time to notice which node has gone."""
        shutdown = Shutdown(reason=f'{name} has ended')
        wait = event.returncode and name != 'live_page' and _has_page(context.launch_configurations)
        return TimerAction(period=_PAGE_NOTICES, actions=[shutdown]) if wait else shutdown

    declared = [_declare(argument, fields[parameter]) for argument, parameter in arguments.items()]
    return [*declared, OpaqueFunction(function=start)]
