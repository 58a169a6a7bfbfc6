"""Which pixels spoke for each word."""

from types import SimpleNamespace

import cv2
import pytest
from helpers import rewrite

from compgen_ros.core.errors import CompgenError
from compgen_ros.families.base import WordScores

torch = pytest.importorskip('torch')
attribution = pytest.importorskip('compgen_ros.evaluation.attribution')


def test_explain_draws_a_row_for_each_word(bag, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(attribution, '_TOLERANCE', 100)  # two steps are quick
    short, out = rewrite(bag, tmp_path / 'short', end=8), tmp_path / 'why.JPG'
    assert 'no action 9' in cli('explain', short, '--action', 9, '--out', out, status=2).err
    lines = cli('explain', short, '--action', 1, '--out', out, '--steps', 2).out.splitlines()
    said = cli('caption', short, '--json').json[0]['caption']
    assert ' '.join(line.split(':')[0] for line in lines) == said
    assert cv2.imread(str(out)).shape[1] == 5 * 398
    assert out.read_bytes().startswith(b'\xff\xd8')


def test_an_integral_that_is_off_is_refined_or_refused():
    def attribute(score):
        images = torch.ones(1, 1, 1, 1, 1)
        scores = WordScores([None], images, 0 * images, [('word', score)], lambda heat, _: heat)
        model = SimpleNamespace(predictor=SimpleNamespace(word_scores=lambda _: scores))
        return next(attribution.attribute(model, [], steps=2))

    steep = attribute(lambda images: 5 * torch.sigmoid(30 * (images.flatten() - 0.5)))
    assert steep.heat.sum() == pytest.approx(5, rel=0.05)
    with pytest.raises(CompgenError, match='nothing is drawn'):
        attribute(lambda images: 5 * images.flatten().round())


def test_a_picture_of_an_unknown_type_is_refused_at_once(cli, capfd, tmp_path):
    with pytest.raises(SystemExit):
        cli('explain', tmp_path, '--action', 1, '--out', tmp_path / 'why.pdf')
    assert 'does not end in .png or .jpg' in capfd.readouterr().err
