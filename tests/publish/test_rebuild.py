"""A second build reuses compiled templates and leaves unchanged files alone, and gives what a first build would."""

import hashlib
import json
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

import nablaframe
from nablaframe.errors import UserError
from nablaframe.evidence import Manifest, Release
from nablaframe.publish.build import Options, build
from nablaframe.publish.embed import decode
from nablaframe.publish.preview import Preview
from nablaframe.publish.template.sandbox import Sandbox

WEIGHTS = np.arange(6, dtype=np.float32)
BESIDE = f"data/{hashlib.sha256(WEIGHTS.tobytes()).hexdigest()}.js"
BAD_OFFSETS = ([0, 2**62], [24, 0], [-8, 16], "ab", [0], [0.0, 24.0])
LOADER = "```figure\nid: w\ntitle: W\ndescription: W\nscript: w.js\nloads: {w: w.safetensors#w}\n```\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/nablaframe/templates"


@pytest.fixture
def loading(draft):
    draft.write("evidence/w.safetensors", save({"w": WEIGHTS}))
    draft.write("figures/w.js", "")
    draft.write("site/index.md", LOADER)
    return draft


def forge(folder, change):
    """A release whose files have the hashes that its manifest lists, as if it had been sealed."""
    evidence = folder / "evidence"
    stored = json.loads((evidence / "manifest.json").read_bytes())
    entry = stored["files"]["w.safetensors"]
    change(entry["tensors"]["w"])
    raw = (evidence / "w.safetensors").read_bytes()
    entry.update(size=len(raw), sha256=hashlib.sha256(raw).hexdigest())
    manifest = Manifest.parse(json.dumps(stored).encode())
    (evidence / "manifest.json").write_bytes(manifest.raw)
    (evidence / "SHA256SUMS").write_bytes(manifest.sums())


def test_only_a_changed_template_is_compiled_again(draft, monkeypatch):
    compiled, compile_ = [], Sandbox.compile
    monkeypatch.setattr(Sandbox, "compile", lambda self, *given: compiled.append(given[1]) or compile_(self, *given))
    draft.write("site/_part.md", "P is {{ ev.results.p }}.")
    assert draft.text('One. {% include "_part.md" %}') == "One. P is 0.03."
    draft.write("evidence/results.json", {"p": 0.5})
    assert draft.text('Two. {% include "_part.md" %}') == "Two. P is 0.5."
    assert compiled == ["site/index.md", "site/_part.md", "site/index.md"]


@pytest.mark.parametrize("text", ["{{ ev.results.p }\n\n{{ ev.results.q }}", "One\n\n{{ ev.results.p | pcnt }}"])
def test_a_mistake_is_reported_each_time(draft, text):
    assert draft.errors(text) == draft.errors(text)


def test_another_version_of_nablaframe_compiles_for_itself(draft, tmp_path):
    draft.write("site/index.md", "Kept")
    package = shutil.copytree(Path(nablaframe.__file__).parent, tmp_path / "other/nablaframe")
    command = [sys.executable, "-m", "nablaframe", "build", draft.folder]
    subprocess.run(command, cwd=package.parent, check=True, capture_output=True)
    with (package / "publish/template/source.py").open("a") as module:
        module.write("prepare = str.swapcase\n")
    subprocess.run(command, cwd=package.parent, check=True, capture_output=True)
    assert "<p>kEPT</p>" in (draft.folder / "dist/index.html").read_text()


def test_a_damaged_or_unwritable_cache_changes_nothing(draft, cache):
    page = draft.page("{{ ev.results.p }}")
    file = max(cache.iterdir(), key=lambda path: b"site/index.md" in path.read_bytes())
    whole = file.read_bytes()
    assert cache.stat().st_mode & 0o077 == 0
    for length in (0, 10, 30, len(whole) // 2):
        file.write_bytes(whole[:length])
        assert draft.page() == page
    shutil.rmtree(cache)
    cache.write_text("in the way")
    assert draft.page() == page


def test_a_rebuild_writes_only_what_differs(loading, tmp_path):
    dist = loading.folder / "dist"
    build(loading.folder)
    data, inode = (dist / BESIDE).read_bytes(), (dist / BESIDE).stat().st_ino
    assert decode(data.decode().split('"')[3], False, 100) == WEIGHTS.tobytes()
    loading.write("site/index.md", LOADER + "More.")
    build(loading.folder)
    assert (dist / BESIDE).stat().st_ino == inode
    assert "<p>More.</p>" in (dist / "index.html").read_text()

    (dist / BESIDE).write_bytes(data.swapcase())
    build(loading.folder)
    assert (dist / BESIDE).read_bytes() == data
    (dist / BESIDE).rename(tmp_path / "elsewhere")
    (dist / BESIDE).symlink_to(tmp_path / "elsewhere")
    build(loading.folder)
    assert not (dist / BESIDE).is_symlink()

    build(loading.folder, options=Options(anonymous=True))
    assert zipfile.ZipFile(dist / "anonymous.zip").read(BESIDE) == data


def test_a_build_that_only_copies_tensors_imports_no_numpy(loading):
    code = "import sys; from nablaframe.cli import main; sys.exit(main(sys.argv[1:]) or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, "build", loading.folder], check=True, capture_output=True)
    assert (loading.folder / "dist" / BESIDE).is_file()


def test_preview_serves_what_a_build_puts_beside_the_page(loading):
    build(loading.folder)
    preview = Preview(loading.folder, lambda message: None)
    preview.refresh()
    assert preview.page(BESIDE) == (loading.folder / "dist" / BESIDE).read_bytes()
    loading.write("evidence/w.safetensors", save({"w": WEIGHTS + 1}))
    assert preview.page(BESIDE) is None


def test_a_manifest_that_misstates_a_tensor_stops_the_build_and_the_audit(loading):
    from nablaframe.audit.report import Audit

    build(loading.folder)
    before = (loading.folder / "dist/index.html").read_bytes()
    forge(loading.folder, lambda tensor: tensor.update(sha256="0" * 64))
    for command in (build, Audit):
        with pytest.raises(UserError, match='does not hold the tensor "w"'):
            command(loading.folder)
    assert (loading.folder / "dist/index.html").read_bytes() == before


@pytest.mark.parametrize(
    "header",
    [
        [],
        7,
        {"w": None},
        {"w": {"dtype": "F32"}},
        *({"w": {"dtype": "F32", "shape": [6], "data_offsets": offsets}} for offsets in BAD_OFFSETS),
        {"w": {"dtype": "F32", "shape": [5], "data_offsets": [0, 24]}},
    ],
    ids=str,
)
def test_a_file_that_seal_would_have_refused_is_refused_when_read(loading, header):
    text = json.dumps(header).encode()
    (loading.folder / "evidence/w.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + WEIGHTS.tobytes())
    forge(loading.folder, lambda tensor: tensor.update(shape=[5] if "[5]" in str(header) else [6]))
    release = Release.open(loading.folder)
    with pytest.raises(UserError, match=r"evidence/w\.safetensors"):
        release.tensor("w.safetensors", "w")
