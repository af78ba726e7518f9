"""`nablaframe view` on a user's own task, in a browser."""

import hashlib
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from nablaframe.audit.report import Audit
from nablaframe.cli import main
from nablaframe.evidence import Release
from nablaframe.model import Replace, load, run
from nablaframe.viewer import report as viewer

TASK = str(Path(__file__).with_name("recall.py"))
VIEWS = "viewer/recall.é/seed-3/views"
WEIGHTS, TENSOR = "runs/recall.é/seed-3/model.safetensors", "transformer.h.1.mlp.c_fc.weight"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """What the command builds, with the report behind it kept for the audit."""
    folder, build = tmp_path_factory.mktemp("my report #2"), viewer.build

    def keep_and_build(scratch, out):
        shutil.copytree(scratch, folder, dirs_exist_ok=True)
        build(scratch, out)

    assert main(["train", TASK, "--seed", "3", "--out", str(folder / "run")]) == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(viewer, "build", keep_and_build)
        assert (
            main(["view", str(folder / "run"), "--task", TASK, "--out", str(folder / "dist"), "--sae-steps", "60"]) == 0
        )
    return folder


@pytest.fixture(scope="module")
def reader(report, reader_of):
    return reader_of(report / "dist" / "index.html", "fig-model")


def side_file(report, file, tensor):
    return f"data/{hashlib.sha256(Release.open(report).tensor(file, tensor).data).hexdigest()}.js"


def test_the_audit_passes_and_holds_every_edit_to_jax(report, browser):
    audit = Audit(report)
    assert list(audit.findings(browser)) == []
    assert audit.coverage.computed >= 8 * 4


def test_no_weights_load_until_the_reader_asks(report, reader_of):
    fresh, weights = reader_of(report / "dist" / "index.html", "fig-model"), side_file(report, WEIGHTS, TENSOR)
    assert not fresh.computed() and not any(url.endswith(weights) for url in fresh.loaded)
    fresh.type("window", "1 2 3 4 ⇒")
    assert any(url.endswith(weights) for url in fresh.loaded)
    assert fresh.root.locator(".nv-live").count() == 4 and not fresh.root.locator("[data-ev]").count()


@pytest.mark.parametrize("view", ["lenses", "neurons", "latents", "opened"])
def test_a_live_view_reads_as_the_one_that_jax_recorded(reader, view):
    def tables(edit):
        return reader.open(view=view, edit=edit).root.locator("table").all_inner_texts()

    assert tables("none") == tables("recorded")


@pytest.mark.parametrize(("view", "shapes"), [("attention", "rect.nf-cell"), ("attribution", "rect.nf-bar")])
def test_a_live_drawing_is_the_one_that_jax_recorded(reader, view, shapes):
    def drawn(edit):
        script = "all => all.map(shape => ['x', 'y', 'width', 'fill'].map(name => shape.getAttribute(name)))"
        found = reader.open(view=view, edit=edit).root.locator(shapes).evaluate_all(script)
        return np.array([box[:3] for box in found], float), [box[3] for box in found]

    (live, live_fills), (recorded, fills) = drawn("none"), drawn("recorded")
    assert len(live) > 10 and live_fills == fills
    np.testing.assert_allclose(live, recorded, atol=0.05)


@pytest.mark.parametrize("typed", ["5 7 0 ⇒", " [5, 7, 0, 8]", "5\t</script>␣x 0=>", "5 7 0⇒"])
def test_a_typed_window_is_run(report, reader, typed):
    expected = run(load(report / "run"), [[5, 7, 0, 8]])["logits"][0]
    np.testing.assert_allclose(reader.open(edit="none").type("window", typed).logits()["trained"], expected, atol=1e-4)
    assert "planted variables are not known" in reader.root.inner_text()


def test_the_fields_set_the_edit(report, reader):
    reader.open(edit="head", window="1 2 3", head_block=0, head=0)
    reader.after(lambda: reader.root.locator('select[name="head"]').select_option("2"))
    edit = Replace("blocks.0.attn.hook_z", 0, units=[2])
    expected = run(load(report / "run"), [[1, 2, 3]], [edit])["logits"][0]
    np.testing.assert_allclose(reader.logits()["trained"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("edit", "field", "typed", "message"),
    [
        ("none", "window", "1 cat 9 -1 2.5", "“cat”, “9”, “-1” and “2.5”, which this model has no token for"),
        ("none", "window", "1 2 3 4 5 6", "has 6 tokens, and this model reads at most 5"),
        ("none", "window", "", "The window is empty"),
        ("patch", "source", "1 <b>", "The source has “<b>”"),
        ("patch", "patch_at", "2-5", "from 0 to 4"),
        ("freeze", "source", "1 2", "needs as many as the window"),
    ],
)
def test_a_mistake_gets_a_message_and_keeps_what_was_typed(reader, edit, field, typed, message):
    assert message in reader.open(edit=edit).type(field, typed).alert()
    assert reader.root.locator(f'input[name="{field}"]').input_value().strip() == typed
    assert not reader.computed()


def test_an_address_with_nonsense_falls_back_to_the_example(reader):
    expected = reader.open(edit="swap").logits()
    found = reader.open(edit="swap", example=99, units="x", variable="__proto__", at=-1, frozen=7, rank=0.5).logits()
    assert np.array_equal(found["trained"], expected["trained"])


@pytest.mark.parametrize("is_missing", [False, True])
@pytest.mark.parametrize(
    ("file", "tensor", "state"),
    [(WEIGHTS, TENSOR, {"edit": "none"}), (f"{VIEWS}/trace/twin/0-0.safetensors", "j_lens", {"view": "lenses"})],
)
def test_a_flipped_byte_or_a_missing_file_is_named(report, reader_of, tmp_path, file, tensor, state, is_missing):
    path = shutil.copytree(report / "dist", tmp_path / "dist") / side_file(report, file, tensor)
    if is_missing:
        path.unlink()
    else:
        path.write_text(re.sub(r'(?<=",".{8}).', lambda m: "B" if m[0] == "A" else "A", path.read_text(), count=1))
    reader = reader_of(tmp_path / "dist" / "index.html", "fig-model").open(**state)
    assert (
        f"{file}#{tensor} {'could not be loaded from data/' if is_missing else 'does not match its hash'}"
        in reader.alert()
    )
    assert not reader.root.locator(".nv-frame").count()
    assert reader.page.locator("html").get_attribute("data-verified") == "false"
    assert reader.open(view="neurons").root.locator("table").count() == 2


def test_the_command_says_what_it_lacks(report, tmp_path, capsys):
    assert main(["view", str(tmp_path)]) == main(["view", str(report / "run")]) == 1
    not_a_run, no_task = capsys.readouterr().err.splitlines()
    assert "it is not a run" in not_a_run and "Name its file with --task" in no_task
