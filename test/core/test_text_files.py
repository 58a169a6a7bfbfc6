"""Label files as spreadsheets save them around the world."""

import pytest

from compgen_ros.core.errors import CompgenError
from compgen_ros.core.text_files import read_text

SENTENCES = [
    ('cp1251', ['взял красную чашку', 'положил книгу на стол', 'открыл ящик']),
    ('gbk', ['拿起红色杯子', '把苹果放在桌子上', '打开抽屉']),
    ('gbk', ['拿起苹果', '推倒水瓶', '拿起海绵']),
    ('cp932', ['赤いコップを取った', '本を机に置いた', '引き出しを開けた']),
    ('cp932', ['缶を取る', '箱を開く', 'バナナを置く']),
    ('cp949', ['빨간 컵을 집었다', '서랍을 열었다']),
    ('cp1250', ['podniósł żółty kubek', 'otworzył szufladę']),
    ('cp1252', ['a levé le café', 'a posé la boîte à thé']),
    ('cp1252', ['öffnete die Tür', 'hob den Würfel auf']),
    ('cp1252', ['pegou a maçã', 'pôs o pão', 'abriu o armário']),
    ('cp1252', ['pushed Ann\u2019s cup', 'turned it by 90°']),
    ('cp1252', ['picked up the jalapeño']),
]


def table(sentences, plain_rows=0):
    rows = enumerate(['pushed left red cup'] * plain_rows + sentences)
    return 'file,sentence\r\n' + ''.join(f'{i:03}.mp4,{sentence}\r\n' for i, sentence in rows)


@pytest.mark.parametrize('plain_rows', [0, 10_000])
@pytest.mark.parametrize(('encoding', 'sentences'), SENTENCES, ids=[e for e, _ in SENTENCES])
def test_a_legacy_encoding_is_read_and_named(tmp_path, caplog, encoding, sentences, plain_rows):
    text = table(sentences, plain_rows)
    (path := tmp_path / 'labels.csv').write_bytes(text.encode(encoding))
    assert read_text(path, 10**6)[-200:] == text[-200:]
    named = caplog.text.partition('labels.csv is not Unicode, and is read as ')[2].split('.')[0]
    assert path.read_bytes().decode(named) == text


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16', 'utf-32'])
def test_unicode_is_read_without_a_word(tmp_path, caplog, encoding):
    for sentences in [*(sentences for _, sentences in SENTENCES), ['龘'], ['Ã©'], []]:
        (path := tmp_path / 'labels.csv').write_bytes(table(sentences).encode(encoding))
        assert read_text(path, 10**6) == table(sentences)
    assert not caplog.text


def test_what_is_not_text_is_refused(tmp_path):
    (path := tmp_path / 'labels.csv').write_bytes(b'\x89PNG\r\n\x1a\n' + bytes(range(256)))
    with pytest.raises(CompgenError, match=r'labels\.csv is damaged, or is not text'):
        read_text(path, 10**6)
