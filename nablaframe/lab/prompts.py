"""The lab's prompts, which are fixed before anything is observed."""

from dataclasses import dataclass

SUFFIX = "\nSummary:"
MAX_TOKENS = 256


@dataclass(frozen=True)
class Pair:
    """Its contrast is the first context's activation less the second's. In the lab's own pairs, code comes first."""

    name: str
    contexts: tuple[str, str]


DISCOVERY = (
    Pair("pair 1", ("x = 2 + 3\nprint(x)", "Mira added two and three and wrote the total.")),
    Pair("pair 2", ("items = [1, 2, 3]\nlen(items)", "Mira counted three items on the desk.")),
)
HELD_OUT = (
    Pair("pair 3", ("names = ['Ada', 'Lin']\nnames[0]", "Mira chose Ada from a list of two names.")),
    Pair("pair 4", ("word = 'blue'\nword.upper()", "Mira rewrote the word blue in capital letters.")),
)


@dataclass(frozen=True)
class Token:
    position: int
    id: int
    piece: str


@dataclass(frozen=True)
class Prompt:
    name: str
    text: str
    tokens: tuple[Token, ...]
