from pathlib import Path

from setuptools import find_packages, setup

NAME = 'compgen_ros'
PAGE_FILES = ('css', 'html', 'j2', 'jinja', 'js', 'svg')


def shared(folder: str) -> list[tuple[str, list[str]]]:
    """Install a folder's files under share/, where ROS 2 looks for them."""
    files = [path for path in Path(folder).rglob('*') if path.is_file() and path.suffix != '.pyc']
    parents = sorted({path.parent for path in files})
    return [
        (
            f'share/{NAME}/{parent.as_posix()}',
            [str(path) for path in files if path.parent == parent],
        )
        for parent in parents
    ]


setup(
    name=NAME,
    version='0.3.0',
    description='A robot arm that says what it just did: live action captions for ROS 2.',
    license='MIT',
    maintainer='The compgen_ros maintainers',
    python_requires='>=3.10',
    packages=find_packages(include=[NAME, f'{NAME}.*']),
    package_data={'': [f'{folder}*.{kind}' for folder in ('', '*/') for kind in PAGE_FILES]},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        *shared('launch'),
        *shared('config'),
        *shared('models'),
    ],
    install_requires=[
        'av>=14.2',
        'chardet>=7.8',
        'jinja2>=3.0',
        'joblib>=1.4',
        'lz4',
        'mcap>=1.6',
        'numpy>=1.23',
        'onnxruntime>=1.17',
        'opencv-python-headless>=4.8.1',
        'packaging>=24',  # with Humble's own, colcon fails under any recent setuptools
        'pillow',
        'platformdirs',
        'psutil',
        'pyarrow>=15',
        'pydantic>=2.6',
        'pyyaml',
        'rosbags>=0.10.11',
        'starlette>=0.47',
        'tqdm',
        'uvicorn>=0.30',
        'zstandard',
    ],
    extras_require={
        'ros': [
            'ros-jazzy-rclpy[fastrtps]==7.1.6',
            'ros-jazzy-action-msgs==2.0.3',
            'ros-jazzy-diagnostic-msgs==5.3.6',
            'ros-jazzy-sensor-msgs==5.3.6',
            'ros-jazzy-std-srvs==5.3.6',
            'ros-jazzy-test-msgs==2.0.3',  # an action type, for the tests' action server
        ],
        'sim': ['mujoco>=3.3'],
        'train': [
            'captum',
            'filelock',
            'huggingface_hub',
            'matplotlib>=3.9',  # apt's older ones cannot be imported beside NumPy 2
            'onnx',
            'safetensors',
            'scikit-learn>=1.5',
            'scipy>=1.13',  # apt's older ones cannot be imported beside NumPy 2
            'sentencepiece',
            'setuptools<80',  # torch upgrades it, and colcon needs it below 80
            'submitit',
            'tensorboard',
            'torch>=2.5',
            'torchvision>=0.20',
        ],
        'coppeliasim': ['coppeliasim-zmqremoteapi-client>=2.0.4', 'scipy>=1.13'],
        'test': [
            'hypothesis',
            'import-linter',
            'mypy',
            'playwright',
            'pybullet',
            'pytest',
            'pytest-xdist',
            'ruff',
            'types-PyYAML',
        ],
    },
    entry_points={
        'console_scripts': [
            f'compgen-ros = {NAME}.cli.main:main',
            f'captioner = {NAME}.nodes.captioner:main',
            f'live_page = {NAME}.nodes.live_page:main',
            f'recorder = {NAME}.nodes.recorder:main',
            f'sim_bridge = {NAME}.nodes.sim_bridge:main',
        ]
    },
)
