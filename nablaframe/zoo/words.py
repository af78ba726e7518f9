"""A word-level tokenizer, in the format of Hugging Face's `tokenizers`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from nablaframe.model.storage import json_bytes

UNKNOWN, UNKNOWN_ID = "<unk>", 0
# TinyStories' separator, a word with its apostrophes, or one sign. The viewer's settings.js splits typed text alike.
PIECE = r"<\|endoftext\|>|<unk>|[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*|[^\s\p{C}]"
MOST_COUNTED = 2**20  # Distinct strings. Past it the rarer half is forgotten, so that counting takes bounded memory.


def fit_tokenizer(passages: Iterable[Sequence[str]], size: int) -> Any:
    """Of at most `size` tokens: the unknown word, then the commonest pieces of these strings, ties by spelling."""
    strings: Counter[str] = Counter()
    for passage in passages:
        strings.update(passage)
        if len(strings) > MOST_COUNTED:
            strings = Counter(dict(strings.most_common(MOST_COUNTED // 2)))
    blank, pieces = _tokenizer([]), Counter[str]()
    for string, count in strings.items():
        for piece, _ in blank.pre_tokenizer.pre_tokenize_str(blank.normalizer.normalize_str(string)):
            pieces[piece] += count
    del pieces[UNKNOWN]
    return _tokenizer(sorted(pieces, key=lambda piece: (-pieces[piece], piece))[: size - 1])


def _tokenizer(pieces: Sequence[str]) -> Any:
    tokenizer = Tokenizer(models.WordLevel({piece: at for at, piece in enumerate([UNKNOWN, *pieces])}, UNKNOWN))
    plainer = {r"\p{Cf}": "", "[‘’]": "'", "[“”]": '"'}
    replacements = [normalizers.Replace(Regex(pattern), plain) for pattern, plain in plainer.items()]
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase(), *replacements])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(PIECE), "removed", invert=True)
    return tokenizer


def tokenizer_files(tokenizer: Any, context: int) -> dict[str, bytes]:
    """With these beside its weights, `AutoTokenizer.from_pretrained` opens a run."""
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": UNKNOWN, "model_max_length": context}
    return {"tokenizer.json": tokenizer.to_str().encode(), "tokenizer_config.json": json_bytes(config)}
