import pytest


def test_training_leaves_the_resnet_alone(cli, short_bag, tmp_path):
    pytest.importorskip('torch')
    import safetensors.numpy

    def weights(epochs):
        small = '--width', 64, '--no-pretrained', '--batch-size', 2, '--epochs', epochs
        cli('train', short_bag, '--out', tmp_path / str(epochs), '--arch', 'predecessor', *small)
        return safetensors.numpy.load_file(tmp_path / str(epochs) / 'weights.safetensors')

    short, long = weights(1), weights(4)
    changed = {name.split('.')[0] for name in short if (short[name] != long[name]).any()}
    assert changed == {'fc', 'encoder', 'words'}
