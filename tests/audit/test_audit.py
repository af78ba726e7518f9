"""The audit passes honest pages, and names what is wrong with others."""

import re
import socket
from contextlib import closing

import pytest

from nablaframe.audit import visit
from nablaframe.audit.report import Audit
from nablaframe.audit.sources import REBUILD
from nablaframe.errors import UserError
from nablaframe.evidence import seal
from nablaframe.publish.build import Options, build
from tests.audit.specimen import write
from tests.figures import gallery

ODD_ROWS = [("down", -0.31), ("nothing", 0), ("diverged", float("nan")), (" ", 0.002), ("up by  a lot", 0.4)]
ODD_CHARTS = {
    "signed": "data: odd.json\nmark: bar\nx: name\ny: gain\naxes: {y: {format: points}}",
    "sideways": "data: odd.json\nmark: bar\nx: gain\ny: name",
    "log-bars": "data: odd.json\nmark: bar\nx: name\ny: size\naxes: {y: {scale: log}}",
    "cut-axis": "data: odd.json\nmark: bar\nx: name\ny: size\naxes: {y: {domain: [0.5, 12000]}}",
    "one-row": "data: odd.json\nmark: dot\nx: gain\ny: group",
    "one-value": "data: odd.json\nwhere: {name: down}\nmark: line\nx: size\ny: gain",
    "named-line": "data: odd.json\nmark: line\nx: name\ny: gain",
    "by-series": "data: odd.json\nmark: dot\nx: [gain, size]",
    "free": "data: many.json\nmark: dot\nx: i\ny: gain\nfacet: token\naxes: {y: {free: true}}",
    "thinned": "data: many.json\nmark: bar\nx: name\ny: gain",
    "log-bins": "data: odd.json\nmark: histogram\nx: size\naxes: {x: {scale: log}, y: {scale: log}}",
    "scrolled": "data: many.json\nmark: table\ncolumns: [name, token, i, gain]",
}


@pytest.fixture
def first_seen(report, browser):
    """The first finding that is more than "this differs from its sources", so the browser must have seen it."""

    def audit(figure):
        with closing(Audit(report, figure).findings(browser)) as findings:
            return next((str(finding) for finding in findings if finding.remedy != REBUILD), "nothing")

    return audit


def test_an_honest_report_passes_and_is_counted(original, browser):
    audit = Audit(original)
    assert list(audit.findings(browser)) == []
    coverage = audit.coverage
    assert (coverage.pages, coverage.numbers, coverage.claims, coverage.figures, coverage.tensors) == (2, 6, 1, 7, 2)
    assert coverage.computed == 2
    assert coverage.combinations == 3 * 4 + 1 + 1 + 3 + 2 + 1 + 1
    # Lines, their readouts and a cursor; dots; bars with intervals and values; 3 scripted; cells with values; 18 + 1
    assert coverage.marks == (6 + 6 + 1) + 6 + 2 * 3 + 3 + 2 * 16 * 2 + 18 + 1
    assert [what.split("#")[-1] for what in coverage.unchecked] == [
        "scaled: computed numbers with no reference case (1)"
    ]


def test_every_kind_of_chart_passes(tmp_path, browser):
    write(tmp_path, {f"evidence/{name}": data for name, data in gallery.evidence().items()})
    odd = [{"name": name, "group": "one", "gain": gain, "size": 10.0**i} for i, (name, gain) in enumerate(ODD_ROWS)]
    many = [{"name": f"a long name {i}", "token": " ab"[i % 3], "i": i, "gain": (i - 20) * 1e-9} for i in range(90)]
    blocks = "\n".join(gallery.block(*chart) for chart in ODD_CHARTS.items())
    folded = f"<details><summary>More</summary>\n\n{blocks}\n{{{{ ev.odd[0].gain }}}}\n\n</details>"
    files = {"site/index.md": f"{gallery.MARKDOWN}\n{folded}", "evidence/odd.json": odd, "evidence/many.json": many}
    seal(write(tmp_path, files))
    build(tmp_path)
    audit = Audit(tmp_path)
    assert list(audit.findings(browser)) == []
    assert audit.coverage.figures == len(gallery.CHARTS | ODD_CHARTS)


def test_a_site_for_review_passes_until_a_published_file_changes(report, browser, edit):
    build(report, options=Options(tex=True, with_evidence=True, anonymous=True))
    assert list(Audit(report, "lazy").findings(browser)) == []
    edit("91.3", "93.1", "dist/values.tex")
    with closing(Audit(report, "lazy").findings(browser)) as findings:
        assert "values.tex: is not what the sources give" in str(next(findings))


def test_all_faults_of_a_page_come_in_one_run(report, browser, edit):
    edit(">91.3%<", ">93.1%<")
    edit("points above", "points below")
    edit("<td>1.46", "<td>1.64")
    payload = re.search(r'data-nf-file="curves.csv"[^>]*>(.{12})', (report / "dist/index.html").read_text("utf-8"))
    edit(payload[1], payload[1][:-1] + "A")
    said = "\n".join(map(str, Audit(report, "dots").findings(browser)))
    assert "The page says “93.1%”, where the evidence gives “91.3%” (results.json#/accuracy)" in said
    assert "points below" in said
    assert "The no-script table of “curves”" in said
    assert "The embedded curves.csv does not match its hash" in said
    assert "The hash that the browser computed for curves.csv is not the release's" in said
    assert "index.html#dots: It is not drawn" in said
    assert "its evidence is not verified" in said


def test_a_kit_that_misplaces_marks_is_named(edit, first_seen):
    edit("x: this.x.at(x) + dx", "x: this.x.at(x) + dx + 3")
    assert re.search(r"dot for curves.csv#/3/loss.* x = 0.3\d+, 3 px from the evidence's 0.325", first_seen("dots"))


@pytest.mark.parametrize(
    ("style", "said"),
    [
        ("data { display: none }", "“91.3%” is hidden (results.json#/accuracy)"),
        ("data::before { content: '1' }", "“91.3%” has text added to it by a style"),
        ("data { position: relative; left: -9999px }", "“91.3%” is cut off or out of view"),
    ],
)
def test_an_authors_style_may_not_hide_or_alter_a_number(report, edit, first_seen, style, said):
    edit("title: A specimen", "title: A specimen\ncss: own.css", "site/index.md")
    build(write(report, {"site/own.css": style}))
    assert said in first_seen("bars")


def test_requests_are_named_and_never_sent(report, browser, edit, tmp_path):
    write(tmp_path, {"outside.js": "document.querySelector('data').remove()"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        code = f"fetch('http://{address}/a').catch(() => 0); new WebSocket('ws://{address}/b')"
        edit("</body>", f'<script>{code}</script><script src="../../outside.js"></script></body>')
        said = "\n".join(map(str, Audit(report, "bars").findings(browser)))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    for url in (f"http://{address}/a", f"ws://{address}/b", (tmp_path / "outside.js").as_uri()):
        assert f"The page asks for “{url}”" in said
    assert "In the browser the text" not in said


def test_a_script_error_is_a_finding(edit, first_seen):
    edit("</body>", "<script>throw Error('oops')</script></body>")
    assert "A script failed: “oops”" in first_seen("bars")


def test_a_script_that_never_returns_is_a_finding(edit, first_seen, monkeypatch):
    monkeypatch.setattr(visit, "PATIENCE", 1.5)
    edit("</body>", "<script>for (;;);</script></body>")
    assert "could not be audited" in first_seen("bars")


def test_what_leaves_nothing_to_audit_is_an_error(report):
    with pytest.raises(UserError, match=r"no figure `dot`.*dots"):
        Audit(report, "dot")
    (report / "dist/index.html").unlink()
    with pytest.raises(UserError, match="Run `nablaframe build` first"):
        Audit(report)
