"""Finding wrong labels."""

import pytest
from toy_table import record

pytest.importorskip('sklearn')
SENTENCES = ['moved the ball', 'took the ball'] * 6


def test_a_wrong_label_comes_first(cli, tmp_path):
    bag, labels = record(tmp_path / 'bag', SENTENCES, 1)
    labels.write_text(labels.read_text().replace('moved', 'took', 1))
    options = '--labels', labels, '--cache', tmp_path / 'cache', '--report', tmp_path
    first, *rest = cli('audit', bag, *options, '--json').json
    assert (first['bag'], first['sentence'], first['guess']) == (str(bag), *SENTENCES[1::-1])
    assert len(rest) == 11 and first['doubt'] > max(0.5, *(line['doubt'] for line in rest))
    page = (tmp_path / 'index.html').read_text()
    assert page.count('data:video/mp4') == 12 and 'row 2<' in page.split('<figure>')[1]
