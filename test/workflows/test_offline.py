"""The shipped model on bags: caption, eval and inspect."""

import json
import re
import shutil
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from helpers import rewrite

from compgen_ros.evaluation.scores import Proportion
from compgen_ros.language.conditions import HELD_OUT
from compgen_ros.model.config import model_folder
from compgen_ros.sources import messages
from compgen_ros.sources.ros_images import decode


def with_images(bag, out, change):
    def apply(topic, message):
        if hasattr(message, 'format'):
            return messages.jpeg(message.header, np.ascontiguousarray(change(decode(message))))
        return None

    return rewrite(bag, out, apply)


def test_the_shipped_model_is_small_and_never_saw_the_held_out_sentences():
    folder = model_folder(None)
    sentences = json.loads((folder / 'training.json').read_text())['sentences']
    assert len(sentences.keys() - {'nothing'}) == 212
    assert sentences.keys().isdisjoint(map(' '.join, HELD_OUT))
    assert sum(file.stat().st_size for file in folder.iterdir()) < 30e6


def test_caption_and_eval_agree_and_need_neither_ros_nor_torch(bag, cli, tmp_path):
    block = "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'torch', 'mujoco']))"
    program = f'{block}; from compgen_ros.cli.main import main; sys.exit(main())'
    out = subprocess.check_output([sys.executable, '-c', program, 'caption', bag, '--json'])
    said = [json.loads(line)['caption'] for line in out.splitlines()]
    true = [action['label'] for action in cli('inspect', bag, '--json').json[0]['actions']]
    right = sum(a == b for a, b in zip(said, filter('nothing'.__ne__, true), strict=True))
    [score] = cli('eval', bag, '--json').json
    assert (score['episodes'], score['missed'], score['spurious']) == (12, 0, 0)
    assert score['sentence_accuracy'] == right / 12 > 0.9
    refused = subprocess.run(
        [sys.executable, '-c', program, 'train', bag, '--out', tmp_path / 'x'],
        capture_output=True,
        text=True,
    )
    assert refused.returncode == 2
    assert f"{sys.executable} -m pip install '.[train]'" in refused.stderr


def test_an_action_that_is_not_detected_counts_as_wrong(bag, cli):
    [score] = cli('eval', bag, '--settle', 1.15, '--json').json
    assert score['missed'] > 0
    assert score['sentence_accuracy'] <= 1 - score['missed'] / 12


def test_the_report_stands_alone_and_shows_mistakes(bag, cli, tmp_path):
    swapped = with_images(bag, tmp_path / 'swapped', lambda rgb: rgb[..., ::-1])
    [score] = cli('eval', swapped, '--report', tmp_path / 'report', '--json').json
    page = (tmp_path / 'report' / 'index.html').read_text()
    assert f'{score["sentence_accuracy"]:.1%} of sentences are right' in page
    assert page.count('<img') >= round(12 * (1 - score['sentence_accuracy'])) > 0
    assert all(link.startswith('data:') for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert 'seen sentences' in page
    actions = cli('inspect', swapped, '--json').json[0]['actions']
    numbered = re.findall(r'Action (\d+): +<b>(.*?)</b>', page)
    for number, text in numbered:
        assert actions[int(number) - 1]['label'] == re.sub('failed.*', 'nothing', text)
    assert numbered
    assert all(f'<th>{a["label"]}</th>' in page for a in actions if a['label'] != 'nothing')


def test_wilson_intervals():
    assert Proportion(81, 263).interval() == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Proportion(0, 20).interval() == pytest.approx((0, 0.1611), abs=1e-4)


def test_the_video_runs_in_real_time_with_subtitles(bag, cli, tmp_path):
    short = rewrite(bag, tmp_path / 'short', end=10)
    [first, *_] = cli('caption', short, '--video', tmp_path / 'out.mp4', '--json').json
    with av.open(tmp_path / 'out.mp4') as written:
        codec = written.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ('h264', 'yuv420p'), 'what browsers play'
    video = cv2.VideoCapture(str(tmp_path / 'out.mp4'))
    frames = [video.read()[1] for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT)))]
    assert len(frames) / video.get(cv2.CAP_PROP_FPS) == pytest.approx(10, abs=0.5)
    assert frames[round(15 * first['end'])][-20:].mean() < frames[0][-20:].mean() / 2


def test_an_action_with_few_frames_is_reported(bag, cli, tmp_path):
    def thin(topic, message):
        return b'' if hasattr(message, 'format') and message.header.stamp.nanosec else None

    assert 'Too few frames' in cli('caption', rewrite(bag, tmp_path / 'thin', thin, end=12)).err


@pytest.mark.parametrize(
    ('name', 'old', 'new', 'message'),
    [
        ('model.yaml', b'format: 2\narch', b'format: 9\narch', 'format 9 is unknown'),
        ('model.yaml', b'apple, ', b'', 'for other words'),
        ('model.yaml', b'joint6', b'joint6, joint7', 'do not fit together'),
        ('encode.onnx', b'Conv', b'Oops', 'Cannot load'),
        ('weights.safetensors', None, b'', 'Cannot load'),
    ],
)
def test_a_damaged_model_folder_is_explained(bag, cli, tmp_path, name, old, new, message):
    path = shutil.copytree(model_folder(None), tmp_path / 'model') / name
    path.write_bytes(path.read_bytes().replace(old, new) if old else new)
    assert message in cli('caption', bag, '--model', path.parent, status=2).err


def test_cuda_gives_the_same_captions_or_says_that_it_is_absent(bag, cli):
    if not pytest.importorskip('torch').cuda.is_available():
        assert 'finds no GPU' in cli('caption', bag, '--runtime', 'cuda', status=2).err
        return
    on_gpu = cli('caption', bag, '--runtime', 'cuda', '--json').json
    assert on_gpu == [pytest.approx(line, abs=0.02) for line in cli('caption', bag, '--json').json]


def test_a_model_folder_of_symlinks_loads(short_bag, cli, tmp_path):
    """As the Hugging Face cache has it: each file is a link to a blob with another name."""
    for folder in ('blobs', 'model'):
        (tmp_path / folder).mkdir()
    for number, file in enumerate(model_folder(None).iterdir()):
        blob = shutil.copyfile(file, tmp_path / 'blobs' / str(number))
        (tmp_path / 'model' / file.name).symlink_to(blob)
    assert (
        cli('caption', short_bag, '--model', tmp_path / 'model').out
        == cli('caption', short_bag).out
    )
