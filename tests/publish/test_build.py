import errno
import hashlib
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.evidence import Release, compare, seal
from nablaframe.publish.build import Options, build
from nablaframe.publish.embed import decode
from nablaframe.publish.impact import affected
from nablaframe.publish.preview import Preview

SCRIPT = 'from nablaframe import record\n\nrecord("made", {"x": 2}, tag="feasibility")\n'
HEATMAP = (
    "```figure\nid: w\ntitle: W\ndata: w.safetensors#shown\ndims: [r, c]\nmark: heatmap\nx: c\ny: r\nvalue: value\n```"
)


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def blobs(page):
    found = re.findall(r'data-nf-file="([^"]*)"(?: data-nf-tensor="([^"]*)")?([^>]*)>([^<]*)<', page)
    return {(file, tensor): decode(text, "data-gzip" in rest, 10**8) for file, tensor, rest, text in found}


def measure(draft, script=SCRIPT):
    draft.write("measure.py", script)
    subprocess.run([sys.executable, "measure.py"], cwd=draft.folder, check=True)
    seal(draft.folder)


def test_a_page_embeds_the_exact_bytes_that_it_shows_and_no_others(draft):
    long = b'{ "a" :\r\n 1.50, "pad": "' + b"x" * 9000 + b'"}'
    weights = np.arange(6, dtype=np.float32).reshape(2, 3)
    draft.write("evidence/long.json", long)
    draft.write("evidence/w.safetensors", save({"shown": weights, "hidden": weights + 1}))
    page = draft.page("{% if ev.results.p %}{{ ev.long.a }}{% endif %}\n\n" + HEATMAP)
    assert blobs(page) == {("long.json", ""): long, ("w.safetensors", "shown"): weights.tobytes()}
    rest, text = re.search("data-nf-manifest([^>]*)>([^<]*)", page).groups()
    assert f'data-release="{hashlib.sha256(decode(text, "gzip" in rest, 10**6)).hexdigest()}"' in page


def test_large_data_rides_beside_the_page(draft):
    weights = np.zeros((100, 1000), dtype=np.float64)
    draft.write("evidence/w.safetensors", save({"shown": weights}))
    draft.write("site/index.md", HEATMAP)
    site = build(draft.folder)
    name = f"data/{hashlib.sha256(weights.tobytes()).hexdigest()}.js"
    assert f'data-src="{name}"'.encode() in site.files["index.html"]
    assert decode((draft.folder / "dist" / name).read_text().split('"')[3], False, 10**7) == weights.tobytes()


def test_a_build_repeats_to_the_byte_and_imports_no_jax(tmp_path):
    report = tmp_path / "my report #2 é"
    assert main(["new", str(report)]) == 0
    code = "import sys; from nablaframe.cli import main; sys.exit(main(sys.argv[1:]) or 'jax' in sys.modules)"
    for hash_seed in "12":
        command = [sys.executable, "-c", code, "build", report, "--strict", "--tex", "--out", tmp_path / hash_seed]
        subprocess.run(command, check=True, env={"PYTHONHASHSEED": hash_seed}, capture_output=True)
    assert tree(tmp_path / "1") == tree(tmp_path / "2")
    assert str(tmp_path).encode() not in (tmp_path / "1/index.html").read_bytes()
    before = tree(report)
    assert main(["new", str(report)]) == 1
    assert tree(report) == before


def test_a_flipped_byte_stops_the_build_and_keeps_the_last(draft, capsys):
    draft.write("site/index.md", "{{ ev.results.p }}")
    assert main(["build", str(draft.folder)]) == 0
    assert "published evidence/results.json" in capsys.readouterr().out
    before, file = tree(draft.folder / "dist"), draft.folder / "evidence/results.json"
    file.write_bytes(file.read_bytes().replace(b"0.03", b"0.02"))
    assert main(["build", str(draft.folder)]) == 1
    assert "evidence/results.json" in capsys.readouterr().err
    assert tree(draft.folder / "dist") == before


def test_a_full_disk_keeps_the_last_build(draft, monkeypatch):
    draft.write("site/index.md", "One")
    draft.write("site/more.md", "One")
    build(draft.folder)
    before, write = tree(draft.folder / "dist"), Path.write_bytes
    draft.write("site/index.md", "Two")
    draft.write("site/more.md", "Two")

    def until_full(path, data):
        if path.name == "more.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    assert main(["build", str(draft.folder)]) == 1
    assert tree(draft.folder / "dist") == before


def test_a_build_removes_only_what_it_wrote(draft, tmp_path):
    out = tmp_path / "out"
    (out / "evidence").mkdir(parents=True)
    mine = {"CNAME": b"a", "old.html": b"b", "evidence/notes.txt": b"c"}
    for name, data in mine.items():
        (out / name).write_bytes(data)
    draft.write("site/index.md", "One")
    more = draft.write("site/more.md", "Two")
    build(draft.folder, out, Options(with_evidence=True))
    more.unlink()
    build(draft.folder, out)
    assert set(tree(out)) == {*mine, "index.html", ".nablaframe-files.json"}
    draft.write("site/old.md", "Three")
    with pytest.raises(UserError, match=r"old\.html: The build would overwrite"):
        build(draft.folder, out)
    assert tree(out).items() >= mine.items()


def test_a_stranger_s_dist_cannot_reach_outside(draft, tmp_path):
    victim = tmp_path / "victim.txt"
    victim.write_text("mine")
    draft.write("site/index.md", "One")
    draft.write("dist/.nablaframe-files.json", {"files": ["../../victim.txt", "up/victim.txt", str(victim)]})
    (draft.folder / "dist/up").symlink_to(tmp_path)
    build(draft.folder)
    assert victim.read_text() == "mine"
    with pytest.raises(UserError, match="among the report's sources"):
        build(draft.folder, draft.folder / "evidence/out")


def test_a_stale_result_stops_the_build_until_it_is_vouched_for(draft, strip, capsys):
    measure(draft)
    draft.write("measure.py", SCRIPT.replace("2", "1 + 1"))
    assert "python measure.py" in draft.errors("{{ ev.made.x }}")[0]
    assert main(["log", "vouch", "made.json", "Only <b>tidied</b>.", "--dir", str(draft.folder)]) == 0
    assert re.search("made.json. The author vouched for it on .*: Only <b>tidied</b>.", strip(draft.page()))
    build(draft.folder, options=Options(with_evidence=True))
    assert Release.open(draft.folder / "dist").vouch("made.json")


def test_preview_shows_a_result_going_stale(draft):
    measure(draft)
    draft.write("site/index.md", "{{ ev.made.x }}")
    preview = Preview(draft.folder, lambda message: None)
    preview.refresh()
    assert b"Stale results" not in preview.page("index.html")
    draft.write("measure.py", SCRIPT.replace("2", "30"))
    preview.refresh()
    assert re.search(b"(?s)>2</data>.*Stale results.*python measure.py", preview.page("index.html"))


def test_a_registered_bar_is_not_called_imported(draft, strip):
    measure(draft)
    draft.write("evidence/bars/enough.json", {"least": 1})
    assert main(["log", "bar", "enough", "--dir", str(draft.folder)]) == 0
    draft.write("evidence/other.json", {})  # Seals the log.
    page = draft.page("| a | b |\n|---|---|\n| {{ ev.made.x }} | {{ ev.bars.enough.least }} |")
    assert re.findall(r"(registered|recomputable|imported)(\d)", strip(page)) == [
        ("registered", "1"), ("recomputable", "1"), ("imported", "0"),
    ]  # fmt: skip
    assert set(re.findall(r'class="nf-badge" data-tag="(\w+)"', page)) == {"feasibility", "registered"}


def test_the_review_section_counts_numbers_and_lists_claims_and_files(draft, strip):
    measure(draft)
    draft.write("evidence/theirs.json", {"x": 1})
    assert main(["seal", str(draft.folder), "--tag", "quoted", "theirs.json"]) == 0
    page = draft.page(
        "{{ ev.made.x }} {{ ev.made.x * 2 }} {{ ev.made.x + ev.results.p }} [5]{.literal} 6 7\n"
        "{% claim ev.made.x > 1 %}It is *over* {{ ev.theirs.x }}.{% endclaim %}\n\n| a |\n|---|\n| {{ ev.made.x }} |"
    )
    review = strip(re.search('(?s)<section id="nf-review".*?</section>', page)[0])
    assert re.findall(r"(recomputable|imported|quoted|typed)(\d)", review) == [
        ("recomputable", "3"), ("imported", "1"), ("quoted", "1"), ("typed", "3"),
    ]  # fmt: skip
    assert re.search(r"It is over 1\. nablaframe verify --recompute made.json took", review)
    digest = hashlib.sha256((draft.folder / "evidence/made.json").read_bytes()).hexdigest()
    assert f"Used in 4 values, 1 claim. Source: measure.py.{digest}" in review
    assert page.count('class="nf-quoted"') == 1
    assert re.search('<figure[^>]*><div class="nf-badges"> <span class="nf-badge" data-tag="feasibility"', page)
    assert SCRIPT.encode() in blobs(page).values()


def test_a_site_with_its_evidence_is_enough_to_recompute(draft):
    measure(draft)
    draft.write("site/index.md", "{{ ev.made.x }}")
    draft.write("evidence/.env", "TOKEN=1")
    build(draft.folder, options=Options(with_evidence=True))
    dist = draft.folder / "dist"
    assert Release.open(dist).id == Release.open(draft.folder).id
    assert not (dist / "evidence/.env").exists()
    assert main(["verify", str(dist), "--recompute"]) == 0


AUTHORS = "---\nauthors: [{name: Zoë Q. Placeholder, affiliation: Example Institute, email: zp@example.org}]\n---\n"


def test_an_anonymous_build_ships_no_author_and_no_commit(draft, tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *command], cwd=draft.folder, check=True, capture_output=True)
    measure(draft)
    commit = Release.open(draft.folder).provenance("made.json").commit
    draft.write("site/index.md", AUTHORS + "{{ ev.made.x }}{% if not anonymous %} Thanks, Zoë Placeholder.{% endif %}")
    site = build(draft.folder, options=Options(anonymous=True, with_evidence=True))
    zipfile.ZipFile(draft.folder / "dist/anonymous.zip").extractall(tmp_path / "unpacked")
    files = tree(tmp_path / "unpacked")
    everything = b"".join([*files.values(), *blobs(files["index.html"].decode()).values()])
    for secret in (commit, "Placeholder", "Example Institute", "zp@example.org"):
        assert secret.encode() not in everything
    assert Release.open(tmp_path / "unpacked").id == site.release.id


@pytest.mark.parametrize(
    ("name", "content", "text", "where"),
    [
        ("evidence/m.json", {"x": 1, "by": "Zoë Placeholder", "pad": "x" * 9000}, "{{ ev.m.x }}", "evidence/m.json"),
        ("evidence/m.json", {"x": 1, "path": "/home/zplaceholder/run"}, "{{ ev.m.x }}", "evidence/m.json"),
        ("evidence/zoe_placeholder.json", {}, "", "evidence/manifest.json"),
        ("site/a.svg", "<svg><!-- zp@example.org --></svg>", "![a](a.svg)", "an image in index.html"),
        ("site/a.bib", '@misc{a, author = {Placeholder, Zo{\\"e} Q.}}', "@a", "index.html"),
        ("site/a.txt", "Placeholder, Z.", "[a](a.txt)", "a.txt"),
        ("site/a.txt", "", "As the Placeholder lab found.", "index.html"),
        ("evidence/m.json", {"x": 1, "path": "/scratch/placeholder/run"}, "{{ ev.m.x }}", "evidence/m.json"),
    ],
)
def test_an_author_s_name_stops_an_anonymous_build(draft, name, content, text, where):
    draft.write(name, content)
    [error] = draft.errors(AUTHORS + text, anonymous=True)
    assert error.startswith(f"{where}: ")


def test_a_plain_word_or_a_namesake_stops_no_anonymous_build(draft):
    assert "A placeholder." in draft.text(AUTHORS + "A placeholder.", anonymous=True)
    assert "Math" not in draft.text("---\nauthors: Zoë Math\n---\nThe runtime's code has the name.", anonymous=True)
    excused = AUTHORS.replace("authors:", "namesakes: [Placeholder]\nauthors:")
    assert "Bo Placeholder" in draft.text(excused + "Bo Placeholder", anonymous=True)
    assert draft.errors(excused + "Z. Placeholder", anonymous=True)


def test_a_value_that_latex_cannot_name_is_pointed_out(draft):
    value = "(ev.results.seeds | list" + " + ev.results.seeds | list" * 3 + ") | mean"
    site = draft.site(
        f"{{{{ {value} }}}}\n{{{{ {value} | named('m') }}}}\n\n| a |\n|---|\n| {{{{ {value} }}}} |", tex=True
    )
    assert [note.where for note in site.notes] == ["site/index.md:1"]


def test_latex_gets_the_page_s_values_and_tables(draft):
    site = draft.site(
        """{% set r = ev.results %}{{ r.ours | pct }} {{ r.ours }} {{ r.steps | commas }} {{ r.seeds | max }}
{{ (r.baseline - r.ours) | points | named("gap") }}

Table: T {#tbl-t}

| *A* & `b_c` | $x$ |
|---|--:|
| {{ r.rows[0].task }} | {{ r.ours | pct }} |""",
        tex=True,
    )
    values = site.files["values.tex"].decode()
    assert dict(re.findall(r"newcommand\\csname nf:\\detokenize\{(.*?)\}\\endcsname\{(.*)\}", values)) == {
        "results.ours": r"56.3\%",
        "results.ours:plain": "0.563",
        "results.steps": "20{,}000",
        "max(results.seeds)": "0.56",
        "gap": r"\ensuremath{-}6.3",
        "results.rows.0.task": "a",
    }
    assert f"\\newcommand{{\\nfrelease}}{{{site.release.id}}}" in values
    assert site.files["tables/tbl-t.tex"].decode().splitlines()[1:] == [
        *(r"\begin{tabular}{lr}", r"\toprule", r"\emph{A} \& \texttt{b\_c} & $x$ \\", r"\midrule", r"a & 56.3\% \\"),
        *(r"\bottomrule", r"\end{tabular}"),
    ]


def test_a_change_names_the_sentences_claims_and_figures_that_it_reaches(draft, tmp_path):
    figure = "```figure\nid: {0}\ntitle: On {0}\ndata: results.json#/{0}\nmark: dot\nx: {1}\ny: {2}\n```\n"
    draft.write(
        "site/index.md",
        "{% set r = ev.results %}Ours gets {{ r.ours | pct }}. The baseline gets {{ r.baseline }}.\n"
        "{% claim r.ours > r.baseline %}We win.{% endclaim %} {% claim r.ours > 0 %}It runs.{% endclaim %}\n"
        "{% claim r.steps > 0 %}It trained.{% endclaim %} The best is {{ r.seeds | max }}.\n\n{{ r.p }}\n\n"
        + figure.format("rows", "seed", "loss")
        + figure.format("seeds", "index", "value"),
    )
    build(draft.folder, tmp_path / "old", Options(with_evidence=True))
    results = json.loads((draft.folder / "evidence/results.json").read_bytes())
    results["ours"], results["seeds"][0] = 0.25, 0.3
    del results["p"]
    draft.write("evidence/results.json", results)
    old, new = Release.open(tmp_path / "old"), Release.open(draft.folder)
    assert [str(item).partition(" Choose from")[0] for item in affected(old, new, compare(old, new))] == [
        "site/index.md:2: claim flipped, and now fails: We win.",
        "site/index.md:2: claim still holds: It runs.",
        "site/index.md:1: Ours gets 25.0%. (was: Ours gets 56.3%.)",
        "site/index.md:5: … (was: 0.03)",
        "site/index.md:17: Figure 2. On seeds",
        "site/index.md:5: results.json has no `p`.",
    ]


def test_a_change_names_a_table_s_row_and_only_the_charts_that_show_it(draft, tmp_path):
    figure = "```figure\nid: {0}\ntitle: On {0}\ndata: results.json#/rows\nmark: dot\nx: seed\ny: {0}\n```\n"
    table = '{{ table(ev.results.rows, ["task", "loss"]) }}\n'
    draft.write("site/index.md", table + figure.format("loss") + figure.format("index"))
    build(draft.folder, tmp_path / "old", Options(with_evidence=True))
    results = json.loads((draft.folder / "evidence/results.json").read_bytes())
    results["rows"][0]["loss"], results["rows"][2]["loss"] = 1.0001, 5
    draft.write("evidence/results.json", results)
    old, new = Release.open(tmp_path / "old"), Release.open(draft.folder)
    assert [str(item) for item in affected(old, new, compare(old, new))] == [
        "site/index.md:1: a | 1 (rounds as before)",
        "site/index.md:1: b | 5 (was: b | 2)",
        "site/index.md:4: Figure 1. On loss",
    ]
