"""`verify` on a page or a site that someone sent."""

import base64
import gzip
import json
import random
import re
import shutil
import subprocess
import sys

import pytest

from nablaframe.audit import embedded
from nablaframe.audit.pages import verify_published
from nablaframe.cli import main
from nablaframe.evidence import Release, seal
from nablaframe.publish.build import Options, build
from tests.audit.specimen import write

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")


def said(path, expect=None):
    return "\n".join(map(str, verify_published(path, expect).findings))


def payload(report, file):
    return re.search(rf'data-nf-file="{file}"[^>]*>[^<]*', (report / "dist/index.html").read_text("utf-8"))[0]


def test_a_mailed_page_verifies_alone_with_nothing_heavy(original, tmp_path):
    page = shutil.copy(original / "dist/index.html", tmp_path / "mailed.html")
    code = (
        "import sys; from nablaframe.cli import main; print(main(sys.argv[1:]), {'playwright', 'jax'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code, "verify", page, "--expect", Release.open(original).id[:12]]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert out.endswith("0 set()\n")
    assert "Every number (5) and claim (1) agrees" in out
    assert "Figures (4) are not checked" in out
    assert "The wording is not checked" in out


@pytest.mark.parametrize("command", ["audit", "diff", "build"])
@pytest.mark.parametrize("name", ["dist", "dist/index.html"])
def test_a_command_that_needs_the_sources_points_to_verify(original, capsys, monkeypatch, command, name):
    monkeypatch.setitem(sys.modules, "nablaframe.audit.browser", None)  # as on the base install
    assert main([command, str(original / name)]) == 1
    assert capsys.readouterr().err == (
        f"{original / name}: is a built page or site, and this needs the report folder. "
        "`nablaframe verify` checks it alone.\n"
    )


def test_another_release_than_expected_fails(original, capsys):
    assert main(["verify", str(original / "dist"), "--expect", "0123456789ab", "--json"]) == 1
    assert "not the expected 0123456789ab" in json.loads(capsys.readouterr().out)["findings"][0]["problem"]


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (">91.3%<", ">91.4%<", "The page says “91.4%”, where the evidence gives “91.3%” (results.json#/accuracy)"),
        (">91.3%<", ">9<b>9</b>1.3%<", "The page says “991.3%”"),
        ('value="0.9134"', 'value="0.9144"', "stands for the full value “0.9144”"),
        ('data-ev="results.json#/accuracy"', 'data-ev="results.json#/baseline"', "evidence gives “56.3%”"),
        ('data-ev="results.json#/accuracy"', 'data-ev="results.json#/nothing"', "nothing at /nothing"),
        ('data-ev="results.json#/accuracy"', 'data-ev="../x.json#/a"', "holds no intact ../x.json"),
        ('data-ev="results.json#/accuracy"', 'data-ev="" data-formula="0.9134"', "names no evidence"),
        ("[&quot;&gt;&quot;", "[&quot;&lt;&quot;", "The claim “claim-1” does not hold"),
        ("[&quot;&gt;&quot;", "[" * 5000, "nested deeper than the limit"),
        ('data-release="', 'data-release="0', "manifest.json does not hash to the release's id"),
        (" data-nf-manifest>", ">", "holds 0 manifests"),
        ('data-nf-file="cases.json"', 'data-nf-file="\x1b[2J.json"', "\\x1b[2J.json is not in the manifest"),
        ('data-nf-file="cases.json"', 'data-nf-file="cases.json" data-src="../measure.py"', "loads evidence from ../"),
        ("&quot;skip&quot;:[0]", "&quot;skip&quot;:[0,1]", "read curves.csv otherwise than it is laid out"),
        ('data-nf-format="1"', 'data-nf-format="2"', "Upgrade Nablaframe"),
        (' data-nf-format="1"', "", "is not a page that Nablaframe built"),
        ("</html>", "", "is cut short"),
        ("</main>", "&#" + "9" * 5000 + ";", "is damaged HTML"),
    ],
    ids=lambda value: value[:24],
)
def test_a_changed_page_is_named(report, edit, old, new, finding):
    edit(old, new)
    assert finding in said(report / "dist/index.html")


def test_a_finding_gives_the_line(report, edit):
    edit(">91.3%<", ">91.4%<")
    page = report / "dist/index.html"
    line = int(verify_published(page).findings[0].where.rpartition(":")[2])
    assert ">91.4%<" in page.read_text("utf-8").split("\n")[line - 1]


def test_a_changed_file_vouches_for_no_number(report, edit):
    text = payload(report, "results.json").partition(">")[2]
    edit(text, base64.b64encode(base64.b64decode(text).replace(b"0.9134", b"0.9934")).decode())
    edit('"0.9134" data-ev="results.json#/accuracy" data-format=".1%">91.3', '"0.9934" data-ev="results.json#/accuracy" data-format=".1%">99.3')  # fmt: skip  # noqa: E501
    findings = said(report / "dist/index.html")
    assert "The embedded results.json does not match its hash" in findings
    assert "“99.3%” cannot be checked" in findings


def test_a_changed_image_is_named(report, edit):
    seal(write(report, {"evidence/plot.png": PNG, "site/index.md": "# A\n\n![A dot](evidence/plot.png)"}))
    build(report)
    assert said(report / "dist") == ""
    edit("iVBORw0KGgoAAAAN", "iVBORw0KGgoAAAAO")
    assert "The embedded plot.png does not match its hash" in said(report / "dist")


def test_a_page_as_mail_or_git_passes_it_on_verifies(report):
    page = report / "dist/index.html"
    page.write_bytes(b"\xef\xbb\xbf" + page.read_bytes().replace(b"\n", b"\r\n"))
    assert said(page) == ""


def test_data_beside_a_page_is_needed_by_a_site_and_noted_for_a_page(report, tmp_path):
    (beside,) = (report / "dist/data").iterdir()
    kept = beside.read_bytes()
    beside.write_bytes(kept + b"alert(1)")
    assert "holds something other than evidence" in said(report / "dist")
    beside.unlink()
    assert f"{beside.name}: is missing" in said(report / "dist")
    alone = verify_published(report / "dist/more.html")
    assert alone.ok
    assert "are absent, and were not checked" in alone.notes[-1]
    beside.symlink_to(write(tmp_path, {"outside.js": kept}) / "outside.js")
    assert "leads outside" in said(report / "dist")


def test_a_site_needs_every_page_that_it_lists(report):
    write(report, {"site/été #2.md": "[Back](index.md) or [away](https://example.org/away.html)."})
    build(report)
    assert said(report / "dist") == ""
    (report / "dist/été #2.html").unlink()
    (report / "dist/more.html").write_text("<p>Accuracy is 99%.")
    assert [line.split(": is one of the site's pages")[0] for line in said(report / "dist").splitlines()] == [
        str(report / "dist" / name) for name in ("more.html", "été #2.html")
    ]
    assert said(report / "dist/index.html") == ""


def test_a_site_is_of_one_release(report, original):
    build(report, options=Options(with_evidence=True))
    assert verify_published(report / "dist").release.id == Release.open(report).id
    write(report, {"dist/evidence/cases.json": "[]"})
    assert "evidence/cases.json: has changed" in said(report / "dist")
    seal(report / "dist")
    assert "and the pages show" in said(report / "dist")
    seal(write(report, {"evidence/new.json": "1"}))
    build(report)
    shutil.copy(original / "dist/more.html", report / "dist")
    assert "more.html: is built from another release than" in said(report / "dist")


def test_what_unpacks_past_the_limits_is_refused(report, edit, monkeypatch):
    monkeypatch.setattr(embedded, "MAX_BLOB", 1 << 20)
    monkeypatch.setattr(embedded, "MAX_UNPACKED", 8 << 20)
    packed = base64.b64encode(gzip.compress(bytes(2 << 20))).decode()
    bomb = f'<script data-nf-file="cases.json" data-gzip>{packed}</script>'
    edit("</main>", f"{bomb}</main>")
    assert "cases.json is damaged (more than 1,048,576 bytes)" in said(report / "dist/index.html")
    edit("</main>", bomb * 1000)
    assert "unpacks to more than the limit" in said(report / "dist/index.html")


def test_damage_anywhere_in_the_markup_ends_in_a_verdict(original, tmp_path):
    html = re.sub(r"(?s)<(script|style)>.*?</\1>", "", (original / "dist/index.html").read_text("utf-8"))
    places = [match.end() for match in re.finditer(r'data-[\w-]+="?|&quot;', html)]
    lot, verdicts = random.Random(0), set()
    for _ in range(150):
        at, junk = (
            lot.choice(places),
            lot.choice(['"', "<", "<![", "&#x", "[", "%ff", "\0", "null,", "1e999,", "é", " "]),
        )
        page = write(tmp_path, {"page.html": html[:at] + junk + html[at + lot.randrange(4) :]}) / "page.html"
        result = verify_published(page)
        verdicts.add(result.ok)
        assert all(str(finding).isprintable() for finding in result.findings)
    assert verdicts == {True, False}
