import pytest
import torch
from module_helpers import build_tiny_module
from torch import nn

from crackbench.models.flops import count_flops


@pytest.mark.parametrize("name", ["crackdiff", "crackdiff-fast"])
def test_flops_cover_all_tiles_steps_and_runs(name):
    module = build_tiny_module(name, sampler__steps=3, sampler__runs=4, evaluation__tile=32, data__scale=1).eval()
    image = torch.rand(3, 32, 50)
    assert module.count_flops(image) == count_flops(lambda: module.predict_batch(image[None])) > 0
    assert module.steps_and_runs == (3, 4)


@torch.no_grad()
def test_flops_include_every_form_of_attention():
    tokens, products, projections = torch.rand(1, 10, 8), 2 * 2 * 10 * 10 * 8, 2 * 4 * 10 * 8 * 8
    attention = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    assert count_flops(lambda: nn.functional.scaled_dot_product_attention(*[tokens[None]] * 3)) == products
    assert count_flops(lambda: attention(tokens, tokens, tokens, need_weights=False)) == products + projections
    assert count_flops(lambda: layer(tokens)) == products + projections + 2 * 2 * 10 * 8 * 16
