"""A model of labels with capitals and paraphrases, from `train` to `eval` and `judge`."""

import csv

import pytest
from toy_table import record

from compgen_ros import api

pytest.importorskip('sklearn')

WORDINGS = {
    'moved the ball': ['Put the NBA ball onto a mat', 'Place the NBA ball on the mat'],
    'took the brick': ['Clear LEGO away'],
}


def reworded(folder, count, seed, word=lambda number, act: WORDINGS[act][-(number == 0)]):
    bag, labels = record(folder, list(WORDINGS) * count, seed)
    with labels.open(encoding='utf-8-sig', newline='') as file:
        rows = list(csv.DictReader(file))
    for number, row in enumerate(rows):
        row['sentence'] = word(number, row['sentence'])
    with labels.open('w', newline='') as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return bag, labels


@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_captions_are_the_users_own_and_a_paraphrase_counts_as_right(tmp_path):
    (said, other), [cleared] = WORDINGS.values()
    bag, labels = reworded(tmp_path / 'lesson', 6, 1)
    model = api.train(bag, labels=labels, out=tmp_path / 'model', width=200)
    assert f'- form: {said}\n  paraphrases:\n  - {other}' in (model / 'vocabulary.yaml').read_text()
    bag, labels = reworded(tmp_path / 'exam', 1, 2)
    assert [each.sentence for each in api.caption_bag(bag, api.Model(model))] == [said, cleared]
    assert api.evaluate(bag, labels=labels, model=model)['sentence_accuracy'] == 1
    told = 'place an nba ball upon the mat'
    attempts = api.judge(bag, instruction=told, labels=labels, model=model)['attempts']
    assert [(each['outcome'], each['check']) for each in attempts] == [
        ('succeeded', True),
        ('failed', False),
    ]


@pytest.mark.filterwarnings('ignore:Python 3.14 will:DeprecationWarning')
def test_sentences_that_are_all_different_give_a_related_guess_and_no_verdict(tmp_path):
    def word(number, act):
        return f'{act} {number}'

    bag, labels = reworded(tmp_path / 'lesson', 9, 1, word)
    forms = [word(number, act) for number, act in enumerate(list(WORDINGS) * 9)]
    (vocabulary := tmp_path / 'words.yaml').write_text(f'forms: {forms}')
    model = api.train(bag, labels=labels, vocabulary=vocabulary, out=tmp_path / 'model', width=200)
    exam, _ = record(tmp_path / 'exam', list(WORDINGS) * 2, 2)
    attempts = api.judge(exam, instruction=forms[0], model=model)['attempts']
    assert [each['guess'].rpartition(' ')[0] for each in attempts] == list(WORDINGS) * 2
    assert all(each['outcome'] == 'unknown' and 'many' in each['reason'] for each in attempts)
