"""A model's tokenizer, read without PyTorch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nablaframe.hub import refusing
from nablaframe.model.storage import read_object

WHOLE, PAIR = ("tokenizer.json",), ("vocab.json", "merges.txt")
SETTINGS = ("tokenizer_config.json", "special_tokens_map.json")


@dataclass(frozen=True)
class Tokenizer:
    _inner: Any
    start: int | None
    """The token that begins a document. `encode` never adds it."""

    def encode(self, text: str) -> list[int]:
        """Of any length. A special token's name, such as `<|endoftext|>`, is read as text."""
        return list(self._inner.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Iterable[int]) -> str:
        return str(self._inner.decode([int(token) for token in ids], skip_special_tokens=False))


def tokenizer_files(folder: Path, architecture: str) -> list[Path]:
    """Only of GPT-2 is it known what goes with a bare vocabulary and its merges."""
    for names in (WHOLE, PAIR) if architecture == "gpt2" else (WHOLE,):
        if all((folder / name).is_file() for name in names):
            return [folder / name for name in (*names, *SETTINGS) if (folder / name).is_file()]
    return []


def read_tokenizer(files: list[Path], config: Mapping[str, Any], vocabulary: int) -> Tokenizer:
    import tokenizers

    with refusing(files[0], "it is not a tokenizer", "Save it again with `tokenizer.save_pretrained`."):
        if files[0].name in WHOLE:
            inner = tokenizers.Tokenizer.from_str(files[0].read_text("utf-8-sig"))
        else:
            inner = tokenizers.Tokenizer.from_str(tokenizers.ByteLevelBPETokenizer(*map(str, files[:2])).to_str())
    inner.no_truncation()
    inner.no_padding()
    inner.encode_special_tokens = True
    settings = [read_object(path) for path in files if path.name in SETTINGS]

    def candidates(role: str) -> list[object]:
        named = [each.get(f"{role}_token") for each in settings]
        texts = [name.get("content") if isinstance(name, dict) else name for name in named]
        return [*(inner.token_to_id(text) for text in texts if isinstance(text, str)), config.get(f"{role}_token_id")]

    starts = (token for token in candidates("bos") + candidates("eos") if isinstance(token, int))
    return Tokenizer(inner, next((token for token in starts if 0 <= token < vocabulary), None))
