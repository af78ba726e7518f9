import base64
import contextlib
import random
import re

import pytest

from nablaframe.errors import UserError

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FIGURE = """```figure
id: fig-loss
title: Loss reaches {{ ev.results.p }}
caption: Of {{ ev.results.rows | count }} runs.[^n]
data: results.json#/rows
where: {seed: [{{ ev.results.rows[0].seed }}, 1, 3]}
mark: dot
x: seed
y: loss
controls: [{field: task}]
```

[^n]: A note.
"""


def test_a_value_stands_wherever_text_can(draft):
    draft.write("site/dot.png", PNG)
    page = draft.page(
        """---
title: V in the title
---
## V in a heading

Table: V in a title {#tbl-a} V in a caption

| V |
|---|
| [V](https://example.org/?n={{ ev.results.accuracy }} "V")[^a] |

![V in alt text](dot.png)

[^a]: V in a footnote
""".replace("V", "{{ ev.results.accuracy | pct }}")
    )
    assert page.count(">91.3%</data>") == 7
    for plain in ("<title>91.3% in the title</title>", 'alt="91.3% in alt text"', '?n=0.9134" title="91.3%"'):
        assert plain in page


def test_a_value_inside_math_is_typeset(draft):
    body = draft.body(r"$p = {{ ev.results.p }}$, $x^{{{ ev.results.steps }}}$, $\frac{{ev.results.p}}{2}$")
    assert len(re.findall(r"<mn><data [^>]*>(0.03|20000)</data></mn>", body)) == 3
    assert "<msup>" in body


def test_prices_are_not_math(draft):
    body = draft.body("It costs $25,000 to $34,000 and $x$ is small. So is ${{ ev.results.p }}/${{ev.results.p}}.")
    assert body.count("<math>") == 1
    assert "$25,000 to $34,000 and <math><mi>x</mi></math>" in body


@pytest.mark.parametrize(
    ("markdown", "mathml"),
    [
        (r"\(x\)", "<math><mi>x</mi>"),
        (r"\[x\]", '<math display="block">'),
        ("so $$x$$ is", '<math display="block">'),
        (r"$\begin{bmatrix}a&b\\c&d\end{bmatrix}$", "<mo>[</mo><mtable"),
        ("Text\n$$\n\\begin{aligned}\na &= b \\\\\n- c &= d\n\\end{aligned}\n$$", "</mtr><mtr>"),
        ("> $$\n> \\begin{align} a &= b \\end{align}\n> $$", "<mtable"),
        (r"$\operatorname{FVU}(x)$", "<mi>FVU</mi>"),
        (r"$\tfrac{a}{b}$", "<mfrac"),
        ("$x^{{2}}$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        (r"$\text{<b>}$", "&lt;b&gt;"),
        ("$a_i * b_i * c$", "<msub><mi>b</mi>"),
        ("---\nmacros:\n  R: \\mathbb{R}\n---\n$\\R$", "ℝ"),
    ],
)
def test_math_becomes_mathml(draft, markdown, mathml):
    assert mathml in draft.body(markdown)


def test_an_unknown_command_is_an_error_with_its_line(draft):
    [error] = draft.errors("Text.\n\n$$\na\n+ \\nonsense\n$$")
    assert error.startswith("site/index.md:5: ")
    assert "\\nonsense" in error


def test_only_a_page_with_math_carries_its_font(draft):
    assert "Nablaframe Math" in draft.page("$x$")
    assert "Nablaframe Math" not in draft.page("x")


def test_code_stays_as_typed(draft, strip):
    body = draft.body(
        "## Results {#results}\n\n`{{ x }}` and ``{% raw %}` ``{# gone #}\n\n- ```python\n  {{ y }} {# z #}\n  ```\n\n"
        "````markdown\n```figure\n{{ w }}\n```\n````\n\n<!-- private -->\n\n{{ ev.results.p }}"
    )
    assert '<h2 id="results">Results<' in body
    assert strip(body) == "Results {{ x }} and {% raw %}` {{ y }} {# z #} ```figure {{ w }} ``` 0.03"
    assert "private" not in body


def test_code_is_highlighted(draft):
    assert '<span class="nf-k">def</span>' in draft.body("```python\ndef f(): ...\n```")
    assert "&lt;b&gt;" in draft.body("```nosuchlanguage\n<b>\n```")


def test_an_at_sign_is_not_always_a_citation(draft):
    text = "pass@1, pass@k, ada@example.org, https://example.org/@ada and [ada@example.org]"
    assert draft.text(text + r" \@ada [@ada](https://example.org)") == text + " @ada @ada"


def test_every_broken_reference_is_reported_in_one_run(draft):
    draft.write("site/parts/more.md", "One.\n{% for i in range(3) %}\nLine.\n{% endfor %}\nSee [this](#nowhere).\n")
    errors = draft.errors(
        'As [@nobody] says,\nin @fig-none,\n{% include "parts/more.md" %}\nit is {{ ev.results.gone }}.[^x]'
    )
    assert [error.partition(": ")[0] for error in errors] == [
        *(f"site/index.md:{line}" for line in (1, 2, 4, 4)),
        "site/parts/more.md:5",
    ]


def test_awkward_bibtex_gives_sensible_entries(draft, strip):
    draft.write(
        "site/refs.bib",
        r"""@article{org, author = {{The Example Consortium}}, title = {50% of {GPT} \& more}, year = 2020,
  doi = {10.1/a_b}}
@book{accent, AUTHOR = {M{\"u}ller, Hans and Jan van der Berg}, title = "Two", year = {2021}}
@misc{anon, title = {No author}, year = {2019}, url = {javascript:alert(1)}}
@misc{undated, author = {Poe, P. and others}, title = {No year}}
@misc{twin, author = {{The Example Consortium}}, title = {Again}, year = 2020}
@misc{unused, title = {Never cited}}""",
    )
    body = draft.body("[@org; see @accent, ch. two] @anon; @undated [-@twin].")
    assert strip(body.partition("</p>")[0]) == (
        "(The Example Consortium, 2020a; see Müller and van der Berg, 2021, ch. two) "
        "No author (2019); Poe et al. (n.d.) (2020b)."
    )
    assert "Hans Müller and Jan van der Berg (2021). Two." in strip(body)
    assert '<a href="https://doi.org/10.1/a_b">50% of GPT &amp; more</a>' in body
    assert "Never cited" not in body
    assert "javascript" not in body


def test_a_damaged_bibliography_names_its_line(draft):
    draft.write("site/refs.bib", "@misc{a, title={x}}\n@misc{b, title={x}\n@misc{c, title={y}}")
    assert draft.errors("@a")[0].startswith("site/refs.bib:2: ")
    draft.write("site/refs.bib", "@misc{a, title={x}, stray\n year={2020}}")
    assert "is no field of a" in draft.errors("@a")[0]


def test_the_way_a_file_was_saved_changes_nothing(draft):
    text = "## Café\n\nHello\n{{ ev.results.p }}.\n\n```\ncode\n```\n"
    front = f"---\ntitle: A title\n---\n{text}"
    forms = [f"# A title\n\n{text}", front, f"\ufeff{front}", front.replace("\n", "\r\n"), front.rstrip()]
    forms += [front.replace("é", "e\u0301"), front.replace("## ", "##\u00a0")]
    assert len({draft.page(form) for form in forms}) == 1


def test_bad_front_matter_and_bytes_are_named(draft):
    assert draft.errors("---\ndate: today\ntitle: One: two\n---\n")[0].startswith("site/index.md:3: The front matter")
    assert draft.errors(b"a\ncaf\xe9")[0].startswith("site/index.md:2: The file is not UTF-8")
    assert draft.errors("a\n{% for x in y %}\n")[0].startswith("site/index.md:")
    assert "`titel` is ignored" in str(draft.site("---\ntitel: x\n---\n").notes[0])


def test_front_matter_gives_a_byline_and_citation_metadata(draft):
    page = draft.page(
        "---\ntitle: T <i>\ndate: 2027-01-03\nauthors:\n- {name: A Author, affiliations: [One, Two]}\n- B Author\n---\n"
    )
    for expected in (
        '"citation_author" content="B Author"',
        'content="2027/01/03"',
        "3 January 2027",
        "<sup>1,2</sup>",
    ):
        assert expected in page
    assert "author = {A Author and B Author}" in page


def test_figures_tables_and_equations_are_numbered_across_pages(draft, strip):
    draft.write("site/dot.png", PNG)
    draft.write(
        "site/more.md", "# More\n\n![A dot](dot.png){#fig-dot}\n\n$$x$$ {#eq-x}\n\n[Back](index.md#how) to @fig-loss."
    )
    page = draft.page(
        f"---\nnumber_sections: true\n---\n## One\n### How {{#how}}\n@fig-dot @eq-x @tbl-t @sec-how\n\n"
        f"{FIGURE}\n| a |\n|---|\n| b |\n\nTable: T {{#tbl-t}}"
    )
    assert "Figure 2 Equation 1 Table 1 Section 1.1" in strip(page)
    assert '<a href="more.html#fig-dot">' in page
    assert "Figure 1. Loss reaches 0.03 imported" in strip(page)
    more = draft.page(name="more.html")
    assert '<a href="index.html#how">Back</a> to <a href="index.html#fig-loss">' in more
    assert '<a href="more.html" aria-current="page">More</a>' in more


def test_an_included_file_is_no_page_of_its_own(draft):
    draft.write("site/abstract.md", "## Part\n\n{{ x }}")
    site = draft.site('{% set x = ev.results.p %}\n{% include "abstract.md" %}')
    assert site.pages == ["index.html"]
    assert b">0.03</data>" in site.files["index.html"]


def test_macros_can_be_imported(draft):
    draft.write("site/_macros.md", "{% macro gap(x) %}{{ (x - ev.results.baseline) | points }}{% endmacro %}\n")
    assert draft.text('{% from "_macros.md" import gap %}\nBy {{ gap(ev.results.ours) }}.', strict=True) == "By 6.3."


def test_a_link_to_a_figure_s_state_is_checked(draft):
    body = draft.body(f"[try](#fig-loss?task=b)\n\n{FIGURE}")
    assert 'href="#fig-loss?task=b"' in body
    assert 'id="fig-loss?task=b"' in body
    assert draft.errors(f"[try](#fig-loss?task=z)\n\n{FIGURE}")[0].startswith("site/index.md:1: The link to #fig-loss")


def test_a_mistake_in_a_figure_has_the_author_s_line(draft):
    [error] = draft.errors(
        "{% for i in range(5) %}\nx\n{% endfor %}\n@fig-loss\n\n" + FIGURE.replace("mark: dot", "mark: dots")
    )
    assert error.startswith("site/index.md:12: ")


def test_images_and_style_sheets_go_inside_the_page(draft):
    draft.write("site/img/my dot.png", PNG)
    draft.write("evidence/plot.png", PNG)
    draft.write("site/own.css", "h1 { background: url('img/my%20dot.png') }")
    page = draft.page(
        '---\ncss: own.css\n---\n![a](<img/my dot.png>) <img alt="b" src="img/my dot.png"> ![c]({{ ev.plot }})'
    )
    assert page.count(f"data:image/png;base64,{base64.b64encode(PNG).decode()}") == 4
    assert page.count("Its marks are not audited") == 1


@pytest.mark.parametrize(
    ("markdown", "message"),
    [
        ("![a](https://example.org/a.png)", "makes no request"),
        ('<script src="https://example.org/a.js"></script>', "makes no request"),
        ("![a](gone.png)", "There is no file site/gone.png"),
        ("![a](../../outside.png)", "outside site/"),
        ("[a](../evidence/results.json)", "outside site/"),
        ("[a]({{ 'javascript:' ~ ev.results.p }}) [b]({{ ev.link.to }})", "cannot lead to javascript:"),
        ("::: nota\nx\n:::", "no kind of call-out"),
        ("## A {#x}\n## B {#x}", "used twice"),
    ],
)
def test_what_a_page_cannot_hold_is_refused(draft, markdown, message):
    draft.write("evidence/link.json", {"to": "javascript:alert(1)"})
    assert message in draft.errors(markdown)[0]


def test_a_linked_file_is_published_beside_the_page(draft):
    draft.write("site/files/paper.pdf", b"%PDF")
    draft.write("site/files/private.txt", b"no")
    assert set(draft.site("[paper](files/paper.pdf)").files) == {"index.html", "files/paper.pdf"}


def test_call_outs_hold_markdown(draft):
    body = draft.body("::: warning Mind {{ ev.results.p }}\n*Careful.*\n:::\n\n::: {.callout-note}\nAlso.\n:::")
    assert re.search(r"nf-warning.*Mind <data.*\n<p><em>Careful.</em></p>\n</div>\n.*nf-note", body)


FRAGMENTS = [
    *("{{ ev.results.p }}", "{{ ev.results.seeds | range }}", "{{ table(ev.results.rows) }}", "{#a}", "{.literal}"),
    *("{% claim ev.results.p < 1 %}a{% endclaim %}", "$", "$$", "\\(", "\\)", "\\[", "\\]", "`", "```", "```figure"),
    *("[", "]", "(", ")", "](#a)", "![", "^[", "[^a]", "[^a]: ", "@a", "*", "# ", "## ", "> ", "- ", "::: note", ":::"),
    *(
        "Table: ",
        "Figure: ",
        "|a|\n|-|\n",
        "|",
        "---\n",
        "title: ",
        "<b>",
        "<!--",
        "-->",
        "1.5",
        "x",
        " ",
        "\U000f0000",
    ),
    *["\n", "\n\n"] * 5,
]


def test_any_mix_of_syntax_builds_or_gets_a_message(draft):
    rng, built = random.Random(0), 0
    for _ in range(200):
        with contextlib.suppress(UserError):
            text = "".join(rng.choices(FRAGMENTS, k=12))
            page = draft.site(text, tex=True).files["index.html"].decode()
            assert not re.search("[\ufdd0-\ufdd2\u2e20\U000f0001-\U000fffff]", page), text
            built += 1
    assert built > 50


def test_a_bare_address_is_a_link(draft):
    body = draft.body("See https://example.org/a--b_c_d?x=1 (or www.example.org). mAP@0.5 `https://example.org/c`")
    assert re.findall('href="([^"]*)"', body) == ["https://example.org/a--b_c_d?x=1", "http://www.example.org"]
    assert ">https://example.org/a--b_c_d?x=1<" in body


def test_dashes_are_typeset_and_options_stay(draft):
    assert draft.text("a--b -- c---d... (c) --strict (--tex) `a--b`") == "a–b – c—d… (c) --strict (--tex) a--b"


def test_bibtex_strings_are_joined_and_crossrefs_followed(draft):
    draft.write("site/a.bib", '@string{Proc = "Proc. of"}\n@string{conf = proc # { the C\\# {"}Meeting{"}}}')
    draft.write(
        "site/b.bib",
        '@inproceedings{k, author = "A. " # "Example", title = "One # {T}wo", crossref = {p}}\n'
        '@proceedings{p, title = CONF # ", Part " # 2, year = 2020}',
    )
    assert 'A. Example (2020). One # Two. Proc. of the C# "Meeting", Part 2.' in draft.text("@k")


def test_what_authors_bring_from_quarto_and_latex(draft):
    draft.write("site/a.svg", "<svg/>")
    body = draft.body(
        "---\nnumber_sections: true\n---\n## Plain {-}\n\n![Cap](a.svg){#fig-a width=50%}\n\n"
        '| a |\n|---|\n| b |\n\n: Runs {#tbl-a}\n\n::: {.callout-tip icon=false title="Mind"}\nText\n:::\n\n'
        "\\begin{align}\nx^{{2}} &= 1 \\label{eq-a} \\\\\n- y &= 2\n\\end{align}\n\n@fig-a, @tbl-a, @eq-a"
    )
    for part in ('id="plain">Plain<', 'width="50%"', 'title">Mind</p>', "<mtable", "Figure\u00a01", "Table\u00a01"):
        assert part in body
    assert "Equation\u00a01" in body


@pytest.mark.parametrize(
    "front",
    [
        "author: Ada One, and Bo Two",
        '"authors" : [Ada One, Bo Two]',
        "authors:\n\u00a0\u00a0-\u00a0name:\u00a0Ada One\n  - Bo Two",
    ],
)
def test_authors_as_people_type_them(draft, front):
    assert re.findall('citation_author" content="(.*)"', draft.page(f"---\n{front}\n---\n")) == ["Ada One", "Bo Two"]


def test_front_matter_must_be_closed(draft):
    [error] = draft.errors("---\nauthors: Ada One\n\nText")
    assert error.startswith("site/index.md:1: The front matter is never closed.")


def test_a_pasted_space_drops_no_author(draft):
    draft.write("site/A.BIB", "@misc{k, author = {Ada One\u00a0and Bo Two}, year = 2020}")
    assert draft.text("@k").startswith("One and Two (2020)")
