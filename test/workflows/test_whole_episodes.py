"""From a dataset's own task strings to a model that captions, is scored and annotates."""

import csv

import pytest
from footage import CAMERAS, write_dataset

from compgen_ros.api import Model, caption_bag, judge, train
from compgen_ros.language.vocabulary_file import load_vocabulary

pytest.importorskip('torch')
TASKS = ['Wiped the plate.', 'wiped the  tray'] * 2


def test_tasks_alone_give_a_model_of_whole_episodes(cli, tmp_path):
    dataset, out = write_dataset(tmp_path / 'in', 'v3.0', TASKS, frames=12), tmp_path / 'model'
    assert train(str(dataset), out=out, width=160, camera='wrist', cache=tmp_path / 'cache') == out
    config = Model(out).config
    assert (config.architecture, config.stream.inputs.cameras[0].name) == ('fewshot', CAMERAS[1])
    assert load_vocabulary(out / 'vocabulary.yaml') == config.vocabulary
    lines = cli('caption', dataset, '--model', out, '--json', '--all').json
    assert [(n['episode'], n['start'], n['end']) for n in lines] == [(i, 0, 1.2) for i in range(4)]
    said = [caption.sentence for caption in caption_bag(dataset, Model(out))]
    assert said == [line['caption'] for line in lines]
    (labels := tmp_path / 'labels.csv').write_text('episode,sentence\n2,dried the tray\n')
    [score] = cli('eval', dataset, '--model', out, '--labels', labels, '--json').json
    assert (score['episodes'], score['segment_f1'], score['spurious']) == (1, 1, 0)
    assert score['taught'] == 1
    judged = judge(dataset, model=out, labels=labels, by='instruction', episodes_only=[0, 2, 3])
    assert [(a['instruction'], a['taught'], a['check']) for a in judged['attempts']] == [
        ('wiped the plate', True, None),
        ('wiped the plate', True, True),
        ('wiped the tray', True, None),
    ]
    assert [(g['checked'], g['low']) for g in judged['groups']] == [(1, None), (0, None)]
    cli('annotate', dataset, '--model', out, '--labels', labels, '--out', tmp_path / 'copy')
    rows = csv.DictReader((tmp_path / 'copy/meta/subtask_labels.csv').open(encoding='utf-8-sig'))
    assert [row['source'] == 'model-labelled' for row in rows] == [True, True, False, True]


def test_bad_labels_are_refused_and_leave_nothing_behind(cli, tmp_path):
    dataset, out = write_dataset(tmp_path / 'in', 'v2.1', TASKS, frames=5), tmp_path / 'model'
    assert 'unknown action' in cli('train', dataset, '--out', out, '--arch', 'focus', status=2).err
    (words := tmp_path / 'words.yaml').write_text('forms: [wiped the plate, wiped the trays]')
    refusal = cli('train', dataset, '--out', out, '--vocabulary', words, status=2).err
    assert '"trays" for "tray"' in refusal and not any(out.iterdir())
