"""Words with few examples or none are learned from the actions that have no label."""

import pytest
from toy_table import record

from compgen_ros.core.errors import CompgenError
from compgen_ros.families.fewshot.pseudo_labels import PseudoLabeller, wanted
from compgen_ros.language.vocabulary_file import vocabulary_from_dict

pytest.importorskip('torch')

NAMES = {
    'ball': 'red circle',
    'brick': 'blue rectangle',
    'cone': 'green triangle',
    'sign': 'yellow text',
}
LABELLED = ['ball', 'brick', 'cone'] * 2
UNLABELLED = ['sign', 'ball', 'sign', 'brick', 'sign', 'cone'] * 2


def moved(things):
    return [f'moved the {thing}' for thing in things]


@pytest.fixture(scope='module')
def lesson(tmp_path_factory):
    return record(tmp_path_factory.mktemp('pseudo') / 'bag', moved(UNLABELLED + LABELLED), 21)


def train(cli, lesson, folder, names):
    bag, labels = lesson
    head, *rows = labels.read_text().splitlines()
    text = '\n'.join([head, *rows[len(UNLABELLED) :]])
    for thing, name in names.items():
        text = text.replace(f'the {thing},', f'the {name},')
    (folder / 'labels.csv').write_text(text)
    words = ', '.join(sorted(names.values()))
    (folder / 'words.yaml').write_text(f'categories: {{a: [{words}]}}\nforms: [moved the <a>]')
    files = '--labels', folder / 'labels.csv', '--vocabulary', folder / 'words.yaml'
    options = '--out', folder / 'model', '--cache', bag.parent / 'cache', '--width', 280
    return cli('train', bag, *files, *options).err


def test_a_listed_thing_without_an_example_is_named(cli, lesson, tmp_path):
    assert f') of {len(LABELLED)}.' in train(cli, lesson, tmp_path, NAMES), 'only labels are scored'
    exam, _ = record(tmp_path / 'exam', moved(NAMES), 22)
    said = cli('caption', exam, '--model', tmp_path / 'model', '--all', '--json').json
    assert [line['guess'] for line in said] == moved(NAMES.values())


def test_names_that_do_not_fit_the_labels_are_not_used(cli, lesson, tmp_path, monkeypatch):
    given, label = [], PseudoLabeller.label
    monkeypatch.setattr(PseudoLabeller, 'label', lambda *a: given.append(label(*a)) or given[-1])
    names = list(NAMES.values())
    train(cli, lesson, tmp_path, dict(zip(NAMES, names[1:] + names[:1], strict=True)))
    assert given and not any(given)


def test_without_the_download_it_learns_from_the_labels(cli, lesson, tmp_path, monkeypatch):
    def offline(*_):
        raise CompgenError('Cannot get the weights.')

    monkeypatch.setattr('compgen_ros.model.siglip.fetch', offline)
    assert 'labelled actions alone. Cannot get' in train(cli, lesson, tmp_path, NAMES)
    assert (tmp_path / 'model' / 'head.npz').exists()


@pytest.mark.parametrize(
    ('counts', 'expected'),
    [((6, 6, 6, 1), False), ((6, 6, 6, 0), True), ((2, 2, 9, 2), True), ((1, 1, 1), False)],
)
def test_they_are_wanted_only_for_a_large_category_of_rare_words(counts, expected):
    words = dict(zip(NAMES, counts, strict=False))
    vocabulary = vocabulary_from_dict({'categories': {'a': [*words]}, 'forms': ['moved the <a>']})
    sentences = moved(word for word, count in words.items() for _ in range(count))
    assert wanted(vocabulary, sentences) == expected
