"""Fenced code, coloured by Pygments in a few classes that the theme styles."""

from html import escape

# The first kind that a token belongs to wins.
_CLASSES = {
    "Comment": "c",
    "Keyword": "k",
    "Literal.String": "s",
    "Literal.Number": "m",
    "Name.Function": "f",
    "Name.Class": "f",
    "Name.Tag": "f",
    "Name.Builtin": "b",
    "Name.Decorator": "b",
    "Operator.Word": "k",
    "Generic.Prompt": "c",
    "Generic.Inserted": "s",
    "Generic.Deleted": "m",
}


def _coloured(code: str, language: str) -> str:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(code)
    pieces = []
    for kind, text in lexer.get_tokens(code):
        name = ".".join(kind)
        style = next((style for prefix, style in _CLASSES.items() if name.startswith(prefix)), None)
        pieces.append(f'<span class="nf-{style}">{escape(text)}</span>' if style else escape(text))
    return "".join(pieces)


def code_block(code: str, info: str) -> str:
    language = next(iter(info.split()), "").strip("{.}")
    named = f' class="language-{escape(language)}"' if language else ""
    return f'<pre tabindex="0"><code{named}>{_coloured(code, language) if language else escape(code)}</code></pre>\n'
