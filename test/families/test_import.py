import cv2
import numpy as np
import pytest

pytest.importorskip('torch')

import torch
import torchvision
from torch import nn

from compgen_ros.annotations.topics import TopicLabels
from compgen_ros.core.frames import Frame
from compgen_ros.core.settings import Overrides
from compgen_ros.language.conditions import AUTHORS_WORDS, PAPER_VOCABULARY
from compgen_ros.pipeline import Model
from compgen_ros.segmenters.replay import replay
from compgen_ros.sources.registry import open_sources

RNG = np.random.default_rng(0)
PIXELS = [cv2.resize(RNG.integers(40, 200, (4, 7, 3), np.uint8), (398, 224)) for _ in range(4)]
ANGLES = np.linspace([0, -0.4, -0.6, 0, -12.6, 0], [0.3, -0.2, -0.5, 0, -12.5, 0], 4)


def write_sequence(folder, raw):
    folder.mkdir(parents=True)
    for i, (rgb, angles) in enumerate(zip(PIXELS, ANGLES, strict=True)):
        cv2.imwrite(str(folder / f'frame_{i:06d}.png'), rgb[..., ::-1])
        if raw:
            np.savetxt(folder / f'frame_{i:06d}.txt', [*angles, 1, *[0] * 20])
        else:
            np.save(folder / f'joints_{i:06d}.npy', angles)
    if raw:
        (folder / 'action.info').write_text('Frames: [4, 4]\nSentence: pushed left yellow banana ')
    else:
        np.save(folder / 'label.npy', [2, 16, 5])


def authors_layers(features=24, joints=6, hidden=16):
    """Layers under the names that the authors' checkpoints use."""
    torch.manual_seed(0)
    resnet = torchvision.models.resnet18()
    resnet.avgpool, resnet.fc = nn.AdaptiveAvgPool2d((1, 2)), nn.Linear(1024, features)
    decoder = {'lstm': nn.LSTM(19, hidden), 'linear': nn.Linear(hidden, 19)}
    parts = {
        'vision_model': {'resnet': resnet},
        'encoder': {'lstm': nn.LSTM(features + joints, hidden)},
        'decoder': decoder,
    }
    return nn.ModuleDict({name: nn.ModuleDict(part) for name, part in parts.items()}).eval()


@torch.no_grad()
def authors_logits(layers, joints, frames):
    """Per-frame stretch, ImageNet statistics, zeros appended, raw logits fed back."""
    images = torch.tensor(np.array(PIXELS)).float()
    low, high = images.amin((1, 2, 3), True), images.amax((1, 2, 3), True)
    images = ((images - low) * 255 / (high - low)).floor() / 255
    images = (images - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    features = layers.vision_model.resnet(torch.cat([images, 0 * images[:1]]).permute(0, 3, 1, 2))
    inputs = torch.cat([features, torch.tensor([*ANGLES.tolist(), [0] * 6])[:, :joints]], 1)
    _, state = layers.encoder.lstm(inputs[[0, 1, 2, 3, *[4] * (frames - 4)]])
    previous, logits = torch.zeros(1, 19), []
    for slot in PAPER_VOCABULARY.slots:
        output, state = layers.decoder.lstm(previous, state)
        previous = layers.decoder.linear(output)
        logits += [float(previous[0, AUTHORS_WORDS.index(word)]) for word in slot.words]
    return logits


@pytest.mark.parametrize('raw', [True, False])
def test_both_layouts_keep_pixels_raw_angles_and_boundaries(cli, tmp_path, raw):
    source = tmp_path / 'source' / ('' if raw else 'V1-A4-C6-O9/training')
    for number in range(3):
        write_sequence(source / f'sequence_{number:04d}', raw)
    (source / 'sequence_0001' / 'frame_000002.png').unlink()
    (source / 'sequence_0001' / ('action.info' if raw else 'joints_000000.npy')).write_text('')
    assert 'sequence_0001' in cli('import', tmp_path / 'source', tmp_path / 'out').err

    [recording] = open_sources([tmp_path / 'out'])
    stream = Overrides(recording.joint_names()).apply(Model().config.stream)
    labels = TopicLabels(stream.inputs.joints).annotations(recording, ())
    assert [label.description for label in labels] == ['pushed left yellow banana'] * 2
    frames = [event for event in replay(recording, stream, labels) if isinstance(event, Frame)]
    assert np.array_equal([frame.image.rgb for frame in frames], PIXELS * 2)
    assert np.allclose([frame.joints for frame in frames], [*ANGLES, *ANGLES], atol=1e-5)


@pytest.mark.parametrize(('joints', 'options'), [(6, []), (0, ['--no-pad'])])
def test_a_checkpoint_gives_the_logits_that_it_gave_its_authors(cli, tmp_path, joints, options):
    layers = authors_layers(joints=joints)
    torch.save(layers.state_dict(), tmp_path / 'weights.pt')
    cli('import', tmp_path / 'weights.pt', tmp_path / 'model', *options)
    write_sequence(tmp_path / 'source' / 'sequence_0000', raw=False)
    cli('import', tmp_path / 'source', tmp_path / 'bag')

    model, [recording] = Model(tmp_path / 'model'), open_sources([tmp_path / 'bag'])
    spans = TopicLabels(model.config.stream.inputs.joints).annotations(recording, ())
    *frames, _ = replay(recording, model.config.stream, spans)
    images, motion = zip(*map(model.predictor.prepare, frames), strict=True)
    features = np.vstack([model.predictor.runtime.run('encode', each[None]) for each in images])
    seen = np.ones((1, len(frames)), np.float32)
    [logits] = model.predictor.runtime.run('decode', features[None], np.array([motion]), seen)
    expected = authors_logits(layers, joints, 4 if options else 16)
    assert logits[:19] == pytest.approx(expected, abs=2e-3)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), 'w')


def test_a_checkpoint_runs_no_code_and_a_foreign_one_is_explained(cli, tmp_path):
    torch.save({'weight': Touch(tmp_path / 'ran')}, tmp_path / 'pickle.pt')
    assert 'for safety' in cli('import', tmp_path / 'pickle.pt', tmp_path / 'a', status=2).err
    assert not (tmp_path / 'ran').exists()
    torch.save(nn.Linear(1, 1).state_dict(), tmp_path / 'other.pt')
    assert "not the paper's" in cli('import', tmp_path / 'other.pt', tmp_path / 'b', status=2).err
