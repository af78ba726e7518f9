import csv
import dataclasses
import hashlib
import io
import json
import math
import random
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save

from nablaframe.errors import UserError
from nablaframe.evidence import Release, leaves, parse_data, pointer, resolve, split_pointer, table_layout
from nablaframe.evidence.tensors import open_tensors

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
ROWS = [{"model": "a", "loss": 1.5, "steps": 1200}, {"model": "b", "loss": -0.25, "steps": 30}]


def table(text, name="t.csv"):
    return parse_data(name, text.encode())


def test_json_keeps_nan_large_integers_and_awkward_keys():
    value = parse_data("a.json", b'\xef\xbb\xbf{"val/loss": NaN, "a~b": [-Infinity], "items": 9007199254740993}\r\n')
    assert math.isnan(resolve(value, "/val~1loss"))
    assert list(leaves(value))[1:] == [("/a~0b/0", -math.inf), ("/items", 9007199254740993)]
    for absent in ("/keys", "/a~0b/1", "/a~0b/-1", "/a~0b/00", "items"):
        with pytest.raises(LookupError):
            resolve(value, absent)


@quick
@given(st.lists(st.text("~/01a")))
def test_pointers_round_trip(parts):
    assert split_pointer(pointer(parts)) == parts


def test_json_lines():
    assert table('\ufeff{"a": "x\u2028y"}\r\n\r\n{"a": 2}', "t.jsonl") == [{"a": "x\u2028y"}, {"a": 2}]


@pytest.mark.parametrize(
    "text",
    [
        "model,loss,steps\na,1.5,1200\nb,-0.25,30\n",
        "\ufeffmodel,loss,steps\r\na,1.5,1200\r\nb,-0.25,30",
        "model,loss,steps\ra,1.5,1200\rb,-0.25,30\r",
        '"model", "loss",steps \n"a", "1.5",1200 \n"b", "-0.25",30 \n',
        'model,loss,steps\na,1.5,"1,200"\nb,-0.25,30\n',
        "model;loss;steps\na;1,5;1.200\nb;-0,25;30\n",
        "sep=;\nmodel;loss;steps\na;1,5;1 200\nb;−0,25;30\n",
        "model\tloss\tsteps\na\t150%\t1.2E+03\nb\t-.25\t+30\n",
        "# model,loss,steps\n-,-,-\na,1.5,1200\nb,-0.25,30\n",
        "Results,,\n,,\nmodel,loss,steps\na,1.5,1200\n,,\nb,-0.25,30\n\n",
        "# run 3, today\nmodel,loss,steps,\na,1.5,1200,\n# resumed\nmodel,loss,steps,\nb,-0.25,30,\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert table(text) == ROWS


def test_cells_are_typed_by_their_column():
    rows = table(
        ",id,hash,score,ok,n\n0,007,12e3,NA,True,9007199254740993\n1,12,af01,OOM,FALSE,\n2,13,NA,0.5,true,1\n3,1,b2,inf,,2\n"
    )
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert columns == {
        "index": [0, 1, 2, 3],
        "id": ["007", "12", "13", "1"],
        "hash": ["12e3", "af01", "NA", "b2"],
        "score": [None, "OOM", 0.5, math.inf],
        "ok": [True, False, True, None],
        "n": [9007199254740993, None, 1, 2],
    }


def test_the_layout_says_all_that_was_inferred():
    layout = table_layout("t.csv", b"Title\n\nname;;loss\nNA;;1,5\n# resumed\nb;;NA\nc;;2\n")
    assert (layout.delimiter, layout.skip) == (";", (0, 1, 3))
    assert [dataclasses.astuple(column) for column in layout.columns] == [
        ("name", 0, False, {}),
        ("loss", 2, True, {"1,5": "1.5", "NA": "null"}),
    ]


def test_rows_that_only_resemble_units_or_totals_are_data():
    assert len(table("pooling,loss,time\nmax,OOM,OOM\nfirst,1,2\nlast,2,2\nmean,7,2\n")) == 4
    assert table('hidden,loss\n"64,64",0.5\n') == [{"hidden": "64,64", "loss": 0.5}]


def test_a_separator_inside_text_is_no_separator():
    assert table("note\na; b\nc\nd\n") == [{"note": "a; b"}, {"note": "c"}, {"note": "d"}]
    assert table("a,b\nx|y|z,1\nu|v|w,2\n") == [{"a": "x|y|z", "b": 1}, {"a": "u|v|w", "b": 2}]
    assert table('n\tsay\n1\t5" disk, small\n', "t.tsv") == [{"n": 1, "say": '5" disk, small'}]


@quick
@given(
    st.lists(
        st.tuples(st.text('ab ,;\t|"\n#é').map("<{}>".format), st.integers(), st.floats(allow_nan=False)), min_size=1
    ),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_reads_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("s", "n", "x"), *rows])
    assert [tuple(row.values()) for row in table(text.getvalue())] == rows


@quick
@given(st.text('a1.,;\t"\n\r#%- {}[]:', max_size=30), st.sampled_from(["csv", "tsv", "json", "jsonl"]))
def test_any_text_is_read_or_refused(text, suffix):
    try:
        json.dumps(table(text, f"t.{suffix}"))
    except UserError as error:
        assert str(error).startswith(f"evidence/t.{suffix}")


@pytest.mark.parametrize(
    ("name", "raw", "message"),
    [
        ("t.csv", b'a,b\n1,2\nx,"1,234"\n', 't.csv:3: has "1,234" in the column "b"'),
        ("t.csv", b"a;b\nx;1.5\ny;2,5\n", "t.csv:3: .* decimal mark"),
        ("t.csv", b"a,b\n1,2\n3,4,5\n", "t.csv:3: has 3 cells"),
        ("t.csv", b"a,b,c\n1,2,3\n4,5", "t.csv:3: has 2 cells"),
        ("t.csv", b'a,b\n"1,2\n3,4\n', "t.csv:2: has a quotation mark"),
        ("t.csv", b'hidden,n\n"64,64",1\n', "decimal mark is unclear"),
        ("t.csv", b"run,n\na,1\nb,2\nTotal,3\n", "t.csv:4: .* sums up the rows"),
        ("t.csv", b",loss,loss 2\n,mean,std\na,1,2\nb,3,4\n", "t.csv:2: .* second row"),
        ("t.csv", b"run,time\n,(s)\na,1\nb,3\n", "t.csv:2: .* second row"),
        ("t.csv", b"a,a\n1,2\n", 'two columns named "a"'),
        ("t.csv", b"0.5,1\n0.25,2\n", "Add a header"),
        ("t.csv", b"a\ncaf\xe9\n", "t.csv:2: is not UTF-8"),
        ("t.csv", "a,b\n".encode("utf-16-le"), "not UTF-8"),
        ("t.json", b"{'a': 1}", "json.dump"),
        ("t.json", b'{"a": 1,}', "Remove the comma"),
        ("t.json", b"{}\n{}\n", "name it .jsonl"),
        ("t.json", b"[" * 101 + b"]" * 101, "nested deeper"),
        ("t.json", b"1" * 5000, "thousands of digits"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_ambiguous_or_broken_text_names_the_cause(name, raw, message):
    with pytest.raises(UserError, match=message):
        parse_data(name, raw)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def safetensors(header, data=b""):
    raw = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(raw)) + raw + data


def test_a_tensor_is_the_same_bytes_from_every_container(empty):
    matrix = np.arange(600_000, dtype="<f4").reshape(600, 1000)
    empty.write("evidence/a.safetensors", save({"first": np.zeros(3), "array": matrix}))
    empty.write("evidence/b.npy", npy(np.asfortranarray(matrix)))
    empty.write("evidence/c.npy", npy(matrix.astype(">f4")))
    np.savez_compressed(empty / "evidence/d.npz", array=matrix, labels=np.array(["x"]))
    empty.ok("seal")
    release = Release.open(empty.root)
    for name in ("a.safetensors", "b.npy", "c.npy", "d.npz"):
        tensor = release.tensor(name, "array")
        assert (tensor.dtype, tensor.shape, tensor.sha256) == ("F32", (600, 1000), hashlib.sha256(matrix).hexdigest())
        assert np.array_equal(tensor.array(), matrix)
    with pytest.raises(UserError, match="It holds: array, first"):
        release.tensor("a.safetensors", "typo")


def test_bfloat16_is_widened(empty):
    empty.write(
        "evidence/a.safetensors",
        safetensors({"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}, b"\xc0\x3f\x00\xc0"),
    )
    empty.ok("seal")
    assert Release.open(empty.root).tensor("a.safetensors", "w").array().tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("suffix", "raw", "message"),
    [
        ("npy", npy(np.array([{}])), "pickle"),
        ("npy", npy(np.zeros(100))[:-8], "cut short"),
        ("npy", npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(9999999999999,), }"), "more bytes than it has"),
        ("npy", b"", "cut short"),
        ("npz", b"PK", "cut short"),
        ("safetensors", save({"w": np.zeros(4)})[:-1], "cut short"),
        ("safetensors", b"\xff" * 16, "header claims"),
        ("safetensors", safetensors(b"[" * 100_000), "nested deeper"),
        (
            "safetensors",
            safetensors({"w": {"dtype": "F32", "shape": [2**62], "data_offsets": [0, 0]}}),
            "not a .safetensors",
        ),
        ("safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_damaged_tensor_file_is_refused(empty, suffix, raw, message):
    empty.write(f"evidence/w.{suffix}", raw)
    assert message in empty.fails("seal")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors"])
def test_any_damage_to_a_tensor_file_is_read_or_refused(tmp_path, suffix):
    packed = io.BytesIO()
    np.savez_compressed(packed, w=np.eye(2))
    raw = {"npy": npy(np.eye(2)), "npz": packed.getvalue(), "safetensors": save({"w": np.eye(2)})}[suffix]
    rng, path, refused = random.Random(0), tmp_path / f"w.{suffix}", 0
    for _ in range(300):
        damaged = bytearray(raw)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(raw))] = rng.choice([rng.randrange(256), rng.choice(b"0189-,()[]{}'\"\x0c\x0e")])
        path.write_bytes(damaged)
        try:
            with open_tensors(path, path.name) as tensors:
                for tensor in tensors.values():
                    assert tensor.load().array().shape == tensor.shape
        except UserError:
            refused += 1
    assert refused > 100
