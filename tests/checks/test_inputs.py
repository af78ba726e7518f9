"""Users' text and prompts, up to the point where a model would run."""

import json
import tracemalloc

import numpy as np
import pytest

from nablaframe.checks import text as reading
from nablaframe.checks.prompts import read_prompts
from nablaframe.checks.text import Numbers, Text, read_text
from nablaframe.checks.variables import LABEL, NotApplicable, planted_tokens
from nablaframe.errors import UserError
from nablaframe.zoo import corpus


class Letters:
    start = 1

    def encode(self, text):
        return list(text.encode())


def prose(characters, seed=0):
    return "".join(np.random.RandomState(seed).choice(list("abcdefghijklmnopqrstuvwxyzé \n"), characters))


def test_a_text_gives_disjoint_windows_with_one_start_token_however_it_was_saved(tmp_path):
    (clean := tmp_path / "clean.txt").write_bytes((prose(2048) * 3).encode())
    (windows := tmp_path / "windows.txt").write_bytes(clean.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    first, second = (read_text(path, Letters(), 16, 40).windows for path in (clean, windows))
    assert all(np.array_equal(first[part], second[part]) for part in first)
    every = np.concatenate(list(first.values()))
    assert len(np.unique(every, axis=0)) == len(every) < 2048 * 1.1 / 15
    assert (every[:, 0] == 1).all() and (every[:, 1:] != 1).all()


def test_a_long_text_is_sampled_to_its_end_in_the_same_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_HELD", 2**14)
    monkeypatch.setattr(corpus, "CHUNK", 2**13)
    peaks = []
    for size in 2**16, 10 * 2**16:
        (path := tmp_path / "long.txt").write_text(prose(size * 3 // 4) + prose(size // 4, 1).upper())
        tracemalloc.start()
        found = read_text(path, Letters(), 64, 8).windows["score"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert 0.1 < (found == ord("E")).sum() / np.isin(found, list(b"eE")).sum() < 0.4
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("content", "encoder", "message"),
    [
        (b"", Letters(), "gives 0 different windows"),
        (b"again and again " * 1000, Letters(), "the checks need 120. Give about 1,800 words, or lower --instances"),
        ("café".encode("latin-1"), Letters(), "text.txt:1: it is not UTF-8"),
        ("some words".encode("utf-16"), Letters(), "not UTF-8"),
        (b"1 2 three", Numbers(8, {}), "text.txt: 'three' is not a token"),
        (b"1 2 8", Numbers(8, {}), "numbers from 0 to 7"),
    ],
)
def test_a_text_that_will_not_do_says_why(tmp_path, content, encoder, message):
    (path := tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_text(path, encoder, 16, 40)


def parts(vocabulary, length):
    random = np.random.RandomState(0)
    return {part: random.randint(2, vocabulary, (20, length)) for part in ("fit", "choose", "score")}


@pytest.mark.parametrize("start", [None, 1])
def test_a_planted_token_can_be_known_only_by_copying(start):
    current, copied = planted_tokens(Text(parts(60, 64), start), 80)
    swaps, first = current.swaps, int(start is not None)
    for tokens, at, old, new in zip(swaps.tokens.tolist(), swaps.at, swaps.old, swaps.new, strict=True):
        assert tokens.count(old) == 1 and tokens[at] == old and new not in tokens
        assert tokens[first:at] == tokens[first - at :] and tokens.count(tokens[-1]) == 2
        assert (tokens[0] == 1) == bool(first)
    assert (current.matched == np.where(swaps.tokens == swaps.old[:, None], swaps.new[:, None], swaps.tokens)).all()
    assert (copied.swaps.at == swaps.tokens.shape[1] - 1).all() and (swaps.read_at == copied.swaps.at).all()
    assert np.unique(current.samples["fit"].values(LABEL), return_counts=True)[1].tolist() == [5] * 16


@pytest.mark.parametrize(("vocabulary", "length", "message"), [(60, 18, "reads fewer"), (12, 64, "fewer than 16")])
def test_where_no_token_can_be_planted(vocabulary, length, message):
    with pytest.raises(NotApplicable, match=message):
        planted_tokens(Text(parts(vocabulary, length), None), 80)


NUMBERS = Numbers(100, {98: "yes", 99: "no"})
ROWS = [
    {"prompt": " ".join(["7"] * (n % 4) + [str(n)]), "label": ["even", "odd"][n % 2], "answer": ["yes", "no"][n % 2]}
    for n in range(36)
]


def prompts(tmp_path, rows):
    (path := tmp_path / "prompts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return read_prompts(path, NUMBERS, 8, 80)


def test_prompts_are_read_at_their_own_last_token_from_any_kind_of_file(tmp_path):
    variable, answered = prompts(tmp_path, ROWS + ROWS[:5])
    swaps = variable.swaps
    last = swaps.tokens[np.arange(12), swaps.at]
    assert answered and (swaps.old == last % 2).all() and (swaps.new == 1 - last % 2).all()
    assert (swaps.old_answer == 98 + last % 2).all() and (swaps.new_answer == 99 - last % 2).all()
    seen = [np.take_along_axis(each.tokens, each.positions, 1) for each in variable.samples.values()]
    assert sorted(np.ravel(seen)) == list(range(36))

    lines = ["Prompt;Label;Answer", *(";".join(row.values()) for row in reversed(ROWS)), ";;"]
    (path := tmp_path / "prompts.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    np.testing.assert_equal(vars(read_prompts(path, NUMBERS, 8, 80)[0].swaps), vars(swaps))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "1", "label": "a"}], "row 1: it has no prompt. Its fields are: text, label"),
        ([*ROWS, {"prompt": "50", "label": "even"}], "row 37: it has no answer"),
        ([*ROWS, ROWS[0] | {"label": "odd"}], "row 37: an earlier row gives the same prompt another label"),
        ([*ROWS, ROWS[0] | {"prompt": "50", "label": "Even"}], "'Even' has 1"),
        ([*ROWS, ROWS[0] | {"prompt": "50", "answer": "no"}], "don't pair off"),
        ([ROWS[0] | {"prompt": "1 " * 9}], "has 9 tokens, and the limit is 8"),
        ([ROWS[0] | {"answer": True}], "is not text"),
        ([ROWS[0] | {"new_label": "odd", "new_answer": "yes"}], "the same as the old"),
        (ROWS[::2], "one label"),
        (["a prompt"], "it should hold rows"),
    ],
)
def test_prompts_that_will_not_do_say_why(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        prompts(tmp_path, rows)
