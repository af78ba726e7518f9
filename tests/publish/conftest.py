import html
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from nablaframe.errors import UserError
from nablaframe.evidence import Release, resolve, seal
from nablaframe.publish.build import Options, render
from nablaframe.publish.formats import format_value
from nablaframe.publish.formula import evaluate
from nablaframe.publish.refs import Ref

RESULTS = {
    "accuracy": 0.9134,
    "steps": 20000,
    "ours": 0.5625,
    "baseline": 0.5,
    "p": 0.03,
    "seeds": [0.35, 0.56, 0.41],
    "ok": [True, True, False, True, True],
    "rows": [
        {"task": "a", "seed": 0, "loss": 1.0, "ok": True, "weak": {"cost": 0.1}},
        {"task": "a", "seed": 1, "loss": 3.0, "ok": False, "weak": {"cost": 0.2}},
        {"task": "b", "seed": 3, "loss": 2.0, "ok": True, "weak": {"cost": 0.4}},
    ],
    "by_seed": {"0": {"loss": 0.25}, "10": {"loss": 0.75}, "2": {"loss": 0.5}},
}


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


@dataclass
class Draft:
    """A report folder to write in and build."""

    folder: Path

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes | str) else json.dumps(content)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        if name.startswith("evidence/"):
            seal(self.folder)
        return path

    def site(self, markdown=None, **options):
        if markdown is not None:
            self.write("site/index.md", markdown)
        return render(Release.open(self.folder), Options(**options))

    def page(self, markdown=None, name="index.html", **options):
        page = self.site(markdown, **options).files[name].decode()
        self.recompute(page)
        return page

    def body(self, markdown, **options):
        """The author's part of the page."""
        return re.search(r'(?s)<main[^>]*>(.*?)(<section id="nf-review"|</main>)', self.page(markdown, **options))[1]

    def text(self, markdown, **options):
        return text_of(self.body(markdown, **options))

    def errors(self, markdown=None, **options):
        with pytest.raises(UserError) as caught:
            self.site(markdown, **options)
        return [str(finding) for finding in caught.value.findings]

    def recompute(self, page):
        """Whatever a test builds, each value and claim must follow from its own markup."""
        release = Release.open(self.folder)
        for tag, text in re.findall(
            r"<((?:data|span) [^>]*data-ev=[^>]*)>([^<]*)", page.partition("data-nf-manifest")[0]
        ):
            named = {name: html.unescape(value) for name, value in re.findall(r'([\w-]+)="([^"]*)"', tag)}
            inputs = [resolve(release.data(ref.file), ref.pointer) for ref in map(Ref.parse, named["data-ev"].split())]
            value = evaluate(json.loads(named.get("data-formula", '["ev",0]')), inputs)
            if tag.startswith("data"):
                assert format_value(value, named.get("data-format", "")) == html.unescape(text)
            else:
                assert value is True


@pytest.fixture
def draft(tmp_path):
    draft = Draft(tmp_path / "report")
    draft.write("evidence/results.json", RESULTS)
    return draft


@pytest.fixture
def strip():
    return text_of
