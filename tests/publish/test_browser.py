import threading
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from nablaframe.audit.browser import chromium
from nablaframe.evidence.sealing import tag_files
from nablaframe.publish.build import build
from nablaframe.publish.preview import Preview, server

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def sampler(draft):
    draft.write("evidence/theirs.json", {"gain": 0.07})
    tag_files(draft.folder, "quoted", "theirs.json")
    draft.write("evidence/unused.json", {})
    draft.write("site/index.md", Path(__file__).with_name("sampler.md").read_bytes())
    draft.write("site/lab.md", "---\ntitle: The lab\nlayout: wide\n---\nText.")
    draft.write(
        "site/a.bib", "@misc{example2020, author={A. Example}, title={No such paper}, url={https://example.org}}"
    )
    build(draft.folder)
    return (draft.folder / "dist/index.html").as_uri()


def drawn(page, address):
    page.goto(address)
    page.wait_for_selector("html[data-figures][data-verified=true]", state="attached")
    return page


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_theme_is_accessible_fits_and_asks_for_nothing(browser, sampler, width, scheme):
    with browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        drawn(page, sampler).add_script_tag(path=AXE)
        violations = page.evaluate("axe.run().then((r) => r.violations.map((v) => [v.id, v.nodes[0].html]))")
        assert (violations, errors) == ([], [])
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [sampler]
        assert page.locator("[data-differs]").count() == 0


def test_a_page_reads_whole_without_scripts(browser, sampler):
    with browser.new_page(java_script_enabled=False, viewport={"width": 360, "height": 600}) as page:
        page.goto(sampler)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert "has not checked" in page.inner_text("#nf-status")
        assert page.locator("math mn data").inner_text() == "0.03"
        page.click("text=Try it in the figure")
        assert 0 < page.locator("#fig-loss table").bounding_box()["y"] < 300


def test_notes_and_references_show_on_hover_and_focus(browser, sampler):
    with browser.new_page() as page:
        drawn(page, sampler).locator(".footnote-ref a").focus()
        assert "would have it" in page.inner_text(".nf-popover")
        page.keyboard.press("Escape")
        assert page.locator(".nf-popover").count() == 0
        page.locator(".nf-cite").first.hover()
        assert "No such paper" in page.inner_text(".nf-popover")


def test_a_folder_with_an_awkward_name_loads_its_large_tensor(browser, draft):
    draft.write("evidence/w.safetensors", save({"w": np.arange(100_000.0).reshape(100, 1000)}))
    figure = "id: w\ntitle: W\ndata: w.safetensors#w\ndims: [r, c]\nwhere: {r: 7}\nmark: line\nx: c\ny: value"
    draft.write("site/index.md", f"```figure\n{figure}\n```")
    folder = draft.folder.rename(draft.folder.with_name("my report #2 é"))
    assert build(folder).beside
    with browser.new_page() as page:
        assert drawn(page, (folder / "dist/index.html").as_uri()).locator("[data-mark=line]").count() == 1


@pytest.fixture
def served(draft):
    draft.write("site/index.md", "First.\n\n" + "Text.\n\n" * 200)
    preview, stop = Preview(draft.folder, lambda message: None), threading.Event()
    preview.refresh()
    with server(preview, 0) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        threading.Thread(target=preview.watch, args=(stop,), daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}/"
        stop.set()
        serving.shutdown()


def test_preview_reloads_in_place_and_shows_errors(browser, draft, served):
    with browser.new_page() as page:
        drawn(page, served).evaluate("scrollTo(0, 2000)")
        draft.write("site/index.md", "{{ ev.results.p }}\n\n" + "Text.\n\n" * 200)
        page.wait_for_selector("data >> text=0.03")
        page.wait_for_function("Math.abs(scrollY - 2000) < 30")  # The status above gains a line.
        draft.write("evidence/results.json", {"q": 1})
        page.wait_for_selector("#nf-preview >> text=site/index.md:1: results.json has no `p`")
        assert page.inner_text("data") == "0.03"


def test_preview_serves_only_the_site_and_only_to_this_machine(served):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for path, host, status in (("../evidence/results.json", "localhost", 404), ("", "example.org", 403)):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            opener.open(urllib.request.Request(served + path, headers={"Host": host}))
        assert refusal.value.code == status
