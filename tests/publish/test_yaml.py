import random

import pytest
import yaml

from nablaframe.publish.yamltext import MAX_DEPTH, compose

PIECES = ["a", "b c", ": ", "\n", "\n  ", "- ", "[", "]", "{", "}", ", ", "'", '"', "|\n  ", ">\n  ", " #", "\t"]
PIECES += ["\U000f0001", "é", "%", "\\"]


def outline(node):
    if isinstance(node, yaml.ScalarNode):
        return node.value, node.start_mark.line, node.value and (node.start_mark.index, node.end_mark.index)
    return [tuple(map(outline, item)) if isinstance(item, tuple) else outline(item) for item in node.value]


def test_whatever_the_plain_parser_reads_is_read_alike():
    rng, read = random.Random(0), 0
    for _ in range(3000):
        text = f"key: {''.join(rng.choices(PIECES, k=rng.randint(1, 7)))}\n"
        try:
            expected = yaml.compose(text, yaml.BaseLoader)
        except yaml.YAMLError:
            continue
        read += 1
        assert outline(compose(text)) == outline(expected), text
    assert read > 500


def test_a_tab_may_follow_a_key_or_end_a_line():
    assert outline(compose("a:\tb\t\n"))[0][1][0] == "b"


def test_an_error_names_the_character():
    with pytest.raises(yaml.YAMLError, match="found character '`'"):
        compose("a: `b`")


@pytest.mark.parametrize("opening", ["[", "{a: ", "- ", "? "])
def test_deep_nesting_is_refused(opening):
    assert compose("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    for depth in (MAX_DEPTH + 1, 200_000):
        with pytest.raises(RecursionError):
            compose(opening * depth)
