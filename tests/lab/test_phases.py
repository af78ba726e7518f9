"""The phases' rules, on a stand-in whose activations are known. The real model is in tests/peers."""

import hashlib
import json
import random
from pathlib import Path

import pytest

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.lab import predictions
from nablaframe.lab.bench import Bench
from nablaframe.lab.contrasts import Boundaries, Capture
from nablaframe.lab.prompts import DISCOVERY, HELD_OUT, SUFFIX, Prompt, Token
from nablaframe.lab.specimen import ARCHITECTURE, FILES, PINNED, identify

CONTEXTS = [context for pair in (*DISCOVERY, *HELD_OUT) for context in pair.contexts]
# Mean contrasts in discovery: 0, 2, −3, −2, 2. Unit 0 swings most but cancels, and units 1, 3 and 4 tie.
ROWS = [(9, 1, -4, 0, 2), (0, 0, 0, 2, 0), (0, 3, -1, 0, 2), (9, 0, 1, 2, 0)]
ROWS += [(99, 1, 0, 5, 0), (0, 0, 1, 5, 0), (99, -1, 0, 0, 0), (0, 0, 2, 1, 0)]
DISCOVER = "discover --artifacts model --structural-predictions structure.txt --output found"
LATER = "--artifacts model --discovery found --predictions mine.json --output out"
REVEAL, CHALLENGE = f"reveal {LATER}", f"challenge {LATER} --contexts contexts.json"


class StandIn:
    def __init__(self):
        self.settings, self.ran, self.leak, self.drift, self.on_run = {}, [], 0, 0, lambda: None

    def tokenize(self, name, text):
        return Prompt(name, text, tuple(Token(i, ord(piece), piece) for i, piece in enumerate(text)))

    def observe(self, prompt):
        self.on_run()
        self.ran.append(context := prompt.text.removesuffix(SUFFIX))
        row = dict(zip(CONTEXTS, ROWS, strict=True)).get(context, (0, len(context), 0, 0, 0))
        control, early = (1 + self.leak * len(context),), (self.drift * len(self.ran),) * 5
        return Capture(prompt, {0: Boundaries(*[[control]] * 3), 2: Boundaries(*[[early, row]] * 3)}, ())


def read(name):
    return json.loads(Path(name).read_bytes())


def write(name, value):
    Path(name).write_text(json.dumps(value))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    for name in FILES:
        write(f"model/{name}", ARCHITECTURE)
    Path("structure.txt").write_text("Block 0 stays, block 2 moves.")
    write("contexts.json", ["longer", "short"])
    model = StandIn()
    monkeypatch.setattr(Bench, "open", lambda _, specimen: Bench(specimen, model))
    return model


@pytest.fixture
def lab(capsys):
    def run(line, status=0):
        assert main(["lab", *line.split()]) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def mine(model, lab):
    lab(DISCOVER)
    model.ran.clear()
    write("mine.json", {**read("found/predictions-template.json"), "directions": [-1, 1, 0], "reasoning": "Why not."})
    return read("mine.json")


def test_discovery_selects_by_size_then_index_and_runs_no_held_out_prompt(model, lab):
    assert "unknown commit" in lab(DISCOVER)
    found = read("found/discovery.json")
    assert (found["selected_indices"], found["mean_contrasts"]) == ([2, 1, 3], [-3, 2, -2])
    assert set(model.ran) == set(CONTEXTS[:4])
    specimen = read("found/manifest.json")["specimen"]
    digest = hashlib.sha256(Path("model/config.json").read_bytes()).hexdigest()
    assert (specimen["commit"], specimen["is_pinned"]) == (None, False)
    assert specimen["sha256"] == dict.fromkeys(FILES, digest)


def test_reveal_saves_predictions_first_and_keeps_the_misses(model, lab, mine):
    saved = []
    model.on_run = lambda: saved.append(read("out/predictions.json"))
    assert "4 of 6 directions" in lab(REVEAL)
    assert (saved[0], set(model.ran)) == (mine, set(CONTEXTS[4:]))
    rows = [(row["unit"], row["difference"], row["as_predicted"]) for row in read("out/heldout.json")["contrasts"]]
    assert rows == [(2, -1, True), (2, -2, True), (1, 1, True), (1, -1, False), (3, 0, True), (3, -1, False)]


def test_a_challenge_is_the_first_context_less_the_second(model, lab, mine):
    lab(CHALLENGE)
    assert [row["difference"] for row in read("out/challenge.json")["contrasts"]] == [0, 1, 0]
    assert (set(model.ran), read("out/contexts.json")) == ({"longer", "short"}, ["longer", "short"])


@pytest.mark.parametrize("line", [DISCOVER.replace("found", "out"), REVEAL, CHALLENGE])
def test_no_folder_is_overwritten(model, lab, mine, line):
    Path("out").mkdir()
    Path("out/notes").touch()
    assert "never overwritten" in lab(line, 1)
    assert (model.ran, [path.name for path in Path("out").iterdir()]) == ([], ["notes"])


def test_one_run_names_every_fault_and_observes_nothing(model, lab, mine):
    write("mine.json", {**read("found/predictions-template.json"), "selected_indices": [0, 1, 3]})
    write("contexts.json", [CONTEXTS[4], " "])
    said = lab(CHALLENGE, 1)
    for fault in ("must be [2, 1, 3]", "directions:", "reasoning:", "1: is one of the lab's own", "2: is blank"):
        assert fault in said
    assert (model.ran, Path("out").exists()) == ([], False)


@pytest.mark.parametrize(
    ("contexts", "message"),
    [
        (["a"], "exactly two strings"),
        (["a", "a"], "repeats the first"),
        (["a" + SUFFIX, "b"], "already ends"),
        (["\ud83d", "b"], "surrogate"),
        (["a" * (257 - len(SUFFIX)), "b"], "is 257 tokens"),
    ],
)
def test_bad_contexts_are_refused(model, lab, mine, contexts, message):
    write("contexts.json", contexts)
    assert message in lab(CHALLENGE, 1)
    assert (model.ran, Path("out").exists()) == ([], False)


def test_an_edited_selection_is_refused_even_with_its_hash_mended(lab, mine):
    write("found/discovery.json", {**read("found/discovery.json"), "selected_indices": [0, 1, 3]})
    write("mine.json", {**mine, "selected_indices": [0, 1, 3]})
    assert "is not as `discover` wrote it" in lab(REVEAL, 1)
    manifest = read("found/manifest.json")
    manifest["files"]["discovery.json"]["sha256"] = hashlib.sha256(
        Path("found/discovery.json").read_bytes()
    ).hexdigest()
    write("found/manifest.json", manifest)
    assert "does not hold the selection" in lab(REVEAL, 1)


def test_the_model_must_be_the_one_of_discovery(lab, mine):
    Path("model/model.safetensors").write_text("other weights")
    assert "model.safetensors: has changed since discovery" in lab(REVEAL, 1)


@pytest.mark.parametrize(("fault", "what"), [("leak", "block 0: the last token"), ("drift", "run twice")])
def test_a_failed_check_is_recorded_and_stops_the_later_phases(model, lab, fault, what):
    setattr(model, fault, 1e-3)
    assert "FAILED" in lab(DISCOVER, 1)
    [failed] = [check for check in read("found/discovery.json")["checks"] if not check["passed"]]
    assert what in failed["what"] and failed["error"] >= 1e-3
    assert "failed a structural check" in lab(REVEAL, 1)


def test_prompts_that_end_differently_are_never_run(model, lab):
    whole = model.tokenize
    model.tokenize = lambda name, text: whole(name, text + "!" * ("capital" in text))
    assert "pair 4, context 2: ends in token 33" in lab(DISCOVER, 1)
    assert model.ran == []


def test_a_folder_is_never_taken_for_another_revision_or_model(model, lab):
    assert "holds an unknown commit" in lab(f"{DISCOVER} --revision {PINNED}", 1)
    snapshot = Path("models--EleutherAI--pythia-14m/snapshots", PINNED)
    snapshot.parent.mkdir(parents=True)
    assert identify(Path("model").rename(snapshot), PINNED).commit == PINNED
    write(snapshot / "config.json", {**ARCHITECTURE, "use_parallel_residual": False})
    with pytest.raises(UserError, match="use_parallel_residual: is False"):
        identify(snapshot)


def test_any_directions_are_read_or_refused_by_name(mine):
    rng = random.Random(0)
    for _ in range(300):
        value = rng.choices([-1, 0, 1, 1, 2, True, None, "1", [1], 0.5], k=rng.choice([2, 3, 3, 4]))
        text = json.dumps({**mine, "directions": value}, indent=1).replace("\n", "\r\n")
        file = predictions.Written("mine.json", text.encode(rng.choice(["utf-8", "utf-8-sig"])))
        if len(value) == 3 and all(repr(item) in ("-1", "0", "1") for item in value):
            assert predictions.directions(file, [2, 1, 3]) == value
        else:
            with pytest.raises(UserError, match="directions: must be 3 numbers"):
                predictions.directions(file, [2, 1, 3])
