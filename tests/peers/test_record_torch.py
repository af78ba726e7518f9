import json

import torch
from safetensors.torch import load_file

from nablaframe import record


def test_pytorch_tensors_are_stored_with_their_values(tmp_path):
    matrix = torch.tensor([[1, 2.5], [3, 4]], requires_grad=True).T
    values = {"plain": matrix, "half": matrix.bfloat16(), "scalar": matrix.sum(), "mask": matrix > 2}
    expected = {key: tensor.tolist() for key, tensor in values.items()}
    assert json.loads(record("values", values, report=tmp_path).read_text()) == expected
    loaded = load_file(record("values.safetensors", values, report=tmp_path))
    assert {key: tensor.tolist() for key, tensor in loaded.items()} == expected
