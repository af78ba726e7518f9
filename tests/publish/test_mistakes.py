"""Templates that are broken, or that run away."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Environment

from nablaframe.publish.template import limits
from nablaframe.publish.template.repair import repaired


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("{{ ev.results.p | }}", "expected token 'name'"),
        ("{{ ev.results.p } and {{ ev.results.p }}", "`{{` is not closed"),
        ("{{ (ev.results.p }}", "unexpected"),
        ("{% set x = %}{{ x | pct }}", "Expected an expression"),
        ("{% for x of ev.results.seeds %}{{ x }}{% endfor %}", "expected token 'in'"),
        ("{% if ev.results.p = 1 %}a{% else %}b{% endif %}", "got '='"),
        ("{% claim ev.results.p > %}a{% endclaim %}", "unexpected"),
        ("{% claim ev.results.p > 0 %}a", "`claim` is never closed"),
        ("{% for x in [1] %}{% if x %}a{% endfor %}", "`if` is never closed"),
        ("a{% endif %}", "belongs to no open block"),
        ("{% macro m(a b) %}{{ a }}{% endmacro %}{{ m(1) }}", "expected token ','"),
        ("{% sett x = 1 %}", "unknown tag 'sett'"),
    ],
)
def test_a_syntax_error_hides_no_other_finding(draft, broken, message):
    sound = '{{ {"a": {"b": 1}}.a.b | literal }} {% raw %}{{ {% endraw %} `{% if` {{ ev.results.nope }}'
    first, second, third, fourth = draft.errors(f"{sound}\n\n{broken}\n\n@nobody\n\n{{{{ 1 + }}}}\n")
    assert first.startswith("site/index.md:1: results.json has no `nope`")
    assert second.startswith("site/index.md:3: ")
    assert message in second
    assert third.startswith("site/index.md:5: @nobody")
    assert fourth.startswith("site/index.md:7: ")


PIECES = [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    " x ",
    "\n",
    "'",
    "{% if x %}",
    "{% endif %}",
    "{% else %}",
    "{% for a in\nb %}",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_repair_keeps_every_line_in_its_place(text):
    assert repaired(Environment(), text, "f")[0].count("\n") == text.count("\n")


DOUBLING = "{%% set n = namespace(x=%s) %%}{%% for _ in range(150) %%}{%% set n.x = %s %%}{%% endfor %%}{{ n.x }}"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "1,000,000 rounds"),
        ("{% macro m(n) %}{% if n %}{{ m(n - 1) ~ m(n - 1) }}{% endif %}{% endmacro %}{{ m(40) }}", "macro calls"),
        ("{% for a in range(99999) %}" + "words " * 999 + "{% endfor %}", "characters"),
        ("{% for a in range(99999) %}{{ 'a' * 99999 }}{% endfor %}", "characters"),
        (DOUBLING % ("'ab'", "n.x + n.x"), "longer than"),
        (DOUBLING % ("'ab'", "n.x ~ n.x"), "longer than"),
        ("{{ ('a' * 99999).replace('a', 'b' * 99999) }}", "longer than"),
        ("{{ ('a' * 99999) | replace('', 'b' * 99999) }}", "longer than"),
        ("{{ ('a' * 99999).join(['b'] * 99999) }}", "longer than"),
        ("{{ 'a' | indent(9999999999, true) }}", "longer than"),
        ("{{ '{:9999999999}'.format(1) }}", "longer than"),
        ("{{ 'a'.ljust(9999999999) }}", "unsafe"),
        (DOUBLING % ("[1]", "[n.x, n.x]"), "has run for"),
        (DOUBLING % ("ev.results.p", "n.x + n.x"), "has run for"),
    ],
    ids=lambda text: text[:30],
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # a stop that lands in a gc callback
def test_a_template_that_runs_away_is_stopped_at_its_line(draft, monkeypatch, template, message):
    monkeypatch.setitem(limits.MOST, "macro calls and includes", 500)
    if message == "has run for":
        monkeypatch.setattr(limits, "MAX_SECONDS", 0.1)
    [error] = draft.errors(f"\n{template}")
    assert error.startswith("site/index.md:2: ")
    assert message in error


def test_aliases_in_front_matter_are_not_spelled_out(draft):
    doubling = "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(12))
    site = draft.site(f"---\na0: &a0 x\n{doubling}? *a12\n: x\n---\n")
    assert "`?` is ignored." in [note.problem for note in site.notes]


@pytest.mark.parametrize(
    ("latex", "ours"),
    [(r"\cite{a, b_c}", "[@a; @b_c]"), (r"\citep[p.~x]{a}", "[@a]"), (r"\citet{a}", "@a"), (r"\ref{fig:a}", "@fig:a")],
)
def test_a_latex_citation_is_not_published_as_typed(draft, latex, ours):
    draft.write("evidence/note.json", json.dumps(latex))
    [error] = draft.errors(f"`{latex}` and {{{{ ev.note }}}} stay text,\nunlike {latex}.")
    assert error.startswith(f"site/index.md:2: {latex} is LaTeX. Write {ours},")


def test_an_image_that_lies_in_the_evidence_is_suggested(draft):
    draft.write("evidence/curve.svg", "<svg/>")
    [error] = draft.errors("![A curve](curve.svg)")
    assert error.endswith("There is no file site/curve.svg. Did you mean `evidence/curve.svg`?")


def test_the_remedy_for_empty_cells_works(draft):
    draft.write("evidence/log.csv", "epoch,loss\n1,\n2,4\n3,2\n")
    [error] = draft.errors('{% claim ev.log | column("loss") | select("number") | mean != 3 %}a{% endclaim %}')
    assert "The claim is false: 3" in error


def test_a_claim_about_no_rows_does_not_pass(draft):
    draft.write("evidence/log.csv", "model,loss\nwarm-up,4\n")
    [error] = draft.errors('{% claim (ev.log | where(model="warmup") | column("loss") < 1) | all %}a{% endclaim %}')
    assert "`all` has an empty list" in error
