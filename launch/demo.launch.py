"""The simulator and the captioner, and with record:=DIR the recorder."""

from launch import LaunchDescription

from compgen_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *launching.common(use_sim_time=True),
            *launching.captioner(),
            *launching.live_page(),
            *launching.recorder(optional=True),
            *launching.simulator(demo=True),
        ]
    )
