"""A text file as a task: its tokens, what is held out, and what is refused."""

import hashlib
import tracemalloc
import unicodedata

import numpy as np
import pytest
from tokenizers import Tokenizer

from nablaframe.errors import UserError
from nablaframe.model import Config
from nablaframe.zoo import corpus, load_task, words
from nablaframe.zoo.corpus import PASSAGE, read_corpus
from nablaframe.zoo.text import text_task

SMALL = Config(vocabulary=300, context=15, layers=1, width=8, neurons=8)
LEXICON = [*(f"w{index}" for index in range(200)), "Café,", "don't", "(über)", "end.\n", "1790"]


def strings(count, seed=0):
    return [LEXICON[index] for index in np.random.default_rng(seed).integers(len(LEXICON), size=count)]


TEXT = " ".join(strings(3 * PASSAGE))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="text.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def essence(task):
    return task.source, task.files, task.batch(0, 0).tolist(), task.held_out().tolist()


def test_words_are_split_and_ranked_as_worked_by_hand():
    tokenizer = words.fit_tokenizer([["The", "cat's", "hat,", "the", "“cat’s”", "end.<|endoftext|>", "<unk>"]], 7)
    ranked = ["<unk>", '"', "cat's", "the", ",", ".", "<|endoftext|>"]
    assert [tokenizer.id_to_token(token) for token in range(tokenizer.get_vocab_size())] == ranked
    assert tokenizer.encode("THE dog, cat's\u200b <unk>").ids == [3, 0, 4, 2, 0]


def test_a_text_file_is_the_reference_task(saved):
    task = load_task(str(saved(TEXT, "any name")))
    assert (task.model.layers, task.model.width, task.model.neurons, task.recipe.steps) == (4, 256, 1024, 12_208)
    assert task.batch(0, 0).shape == (32, 257) and task.model.vocabulary == len(task.token_names) == 210
    assert task.source == {"text": hashlib.sha256(f"{' '.join(TEXT.split())} ".encode()).hexdigest()}


def test_the_saved_tokenizer_gives_the_tokens_that_were_trained_on(saved):
    parts, path = TEXT.split(), saved(TEXT)
    tokenizer = Tokenizer.from_str(text_task(path, SMALL).files["tokenizer.json"].decode())
    expected = tokenizer.encode("\n".join(parts[:PASSAGE] + parts[2 * PASSAGE :])).ids
    assert read_corpus(path, 300, 16).training.tolist() == expected


@pytest.mark.parametrize(
    "variant",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n " + text.replace(" ", "\n", 900).replace(" ", "\u00a0\t", 900) + "\n",
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_how_a_file_was_saved_changes_nothing(saved, variant, monkeypatch):
    clean = essence(text_task(saved(TEXT), SMALL))
    monkeypatch.setattr(corpus, "CHUNK", 101)  # so that words, accents and line ends straddle the chunks
    assert essence(text_task(saved(variant(TEXT), "other.txt"), SMALL)) == clean


def test_a_word_that_is_only_held_out_is_neither_in_the_vocabulary_nor_trained_on(saved):
    parts = strings(12 * PASSAGE)
    for passage in 1, 11:
        parts[passage * PASSAGE : (passage + 1) * PASSAGE : 4] = ["secret"] * (PASSAGE // 4)
    task = text_task(saved(" ".join(parts)), SMALL)
    assert "secret" not in task.token_names.values()
    assert (task.held_out() == words.UNKNOWN_ID).any(1).all()
    assert not any((task.batch(0, step) == words.UNKNOWN_ID).any() for step in range(100))


@pytest.mark.parametrize("seed", range(6))
def test_no_held_out_window_is_in_the_training_text_or_in_two_parts(saved, seed):
    random, parts = np.random.default_rng(seed), strings(3 * PASSAGE, seed)
    window, start, copy = int(random.integers(8, 90)), PASSAGE + random.integers(900), random.integers(900)
    whole = len(read_corpus(saved(" ".join(parts)), 300, window).held_out)
    parts[copy : copy + 400] = parts[start : start + 400]
    found = read_corpus(saved(" ".join(parts)), 300, window)
    assert not any(row.tobytes() in found.training.tobytes() for row in found.held_out)
    assert whole * 0.7 < len({row.tobytes() for row in found.held_out}) == len(found.held_out) < whole


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "too short"),
        (" ".join(strings(PASSAGE)), "too short"),
        (TEXT.encode("utf-16"), r"text.txt:1: it is not UTF-8"),
        (b"a\0 \0b\0", r"text.txt:1: it is not UTF-8"),
        (b"one\r\ntwo\r\ncaf\xe9 " + TEXT.encode(), r"text.txt:3: it is not UTF-8"),
        (b"a" * 3 * 2**20, "without a space"),
        ("\n".join(map(str, range(3 * PASSAGE))), "100% of its held-out tokens are outside"),
        (" ".join(strings(PASSAGE) * 3), "repeat the rest"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_file_that_cannot_be_trained_on_is_refused(saved, content, message):
    with pytest.raises(UserError, match=message):
        text_task(saved(content), SMALL)


def test_counting_forgets_rare_strings_and_keeps_common_ones(monkeypatch):
    monkeypatch.setattr(words, "MOST_COUNTED", 20)
    passages = ([f"rare{index}", "common", "usual"] for index in range(500))
    tokenizer = words.fit_tokenizer(passages, 1000)
    assert tokenizer.encode("common usual").ids == [1, 2] and tokenizer.get_vocab_size() <= 21


def test_memory_grows_by_less_than_the_text(saved, monkeypatch):
    monkeypatch.setattr(corpus, "CHUNK", 2**14)
    monkeypatch.setattr(corpus, "MOST_HELD_OUT", 64)
    sizes, peaks = [], []
    for passages in 10, 100:
        path = saved(" ".join(strings(passages * PASSAGE)))
        tracemalloc.start()
        read_corpus(path, 300, 16)
        sizes.append(path.stat().st_size)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < sizes[1] - sizes[0]
