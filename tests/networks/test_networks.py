import huggingface_hub.utils
import pytest
import torch
from module_helpers import build_tiny_module, record_calls

from crackbench.errors import UserError
from crackbench.networks.deepcrack import apply_guided_filter


def test_decoder_and_encoder_are_settings():
    module = build_tiny_module("unet-resnet18", network__decoder="fpn", network__encoder="mobilenetv3_small_050").eval()
    assert type(module.network.model).__name__ == "FPN"
    assert module(torch.rand(1, 3, 45, 50)).shape == (1, 1, 45, 50)
    with pytest.raises(UserError, match="Did you mean 'resnet34'"):
        build_tiny_module("unet-resnet18", network__encoder="resnt34")


@pytest.mark.parametrize(("name", "encoder"), [("fcn", "test_resnet.r160_in1k"), ("segformer", "mit_b0")])
def test_unavailable_pretrained_weights_are_an_error(name, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=r"could not be downloaded.*network\.pretrained=false"):
        build_tiny_module(name, network__encoder=encoder, network__pretrained=True)


def test_interrupted_weight_download_is_an_error(monkeypatch):
    def time_out(*_, **__):
        raise huggingface_hub.utils.httpx.ReadTimeout("timed out")

    monkeypatch.setattr("timm.create_model", time_out)
    with pytest.raises(UserError, match=r"could not be downloaded \(ReadTimeout\)"):
        build_tiny_module("fcn", network__encoder="test_resnet.r160_in1k", network__pretrained=True)


def test_guided_filter_moves_an_edge_towards_its_guide():
    guide, source = torch.zeros(2, 1, 1, 30, 30)
    guide[..., 15:], source[..., 13:] = 0.8, 1
    assert torch.equal(apply_guided_filter(guide, source, 5, 1e-6) > 0.5, guide > 0)


@pytest.mark.parametrize(("cutoff", "expected"), [(0.31, 1), (0.45, 0), (0, 0.4)])
def test_deepcrack_filters_its_mask_or_without_a_cutoff_its_probabilities(cutoff, expected):
    network = build_tiny_module("deepcrack", network__filter_cutoff=cutoff).network
    probability = network.probability(torch.full((1, 6, 16, 16), 0.4).logit())
    torch.testing.assert_close(probability, torch.full((1, 16, 16), float(expected)), atol=1e-3, rtol=0)


def test_timm_classifier_resizes_patches_to_its_side():
    module = build_tiny_module("resnet50", network__side=112).eval()
    calls = record_calls(module.network.model)
    module(torch.rand(1, 3, 224, 224))
    assert [inputs[0].shape[2:] for inputs in calls] == [(112, 112)]
    with pytest.raises(UserError, match="between 75 and 1024"):
        build_tiny_module("inception-v3", network__side=74)


def test_crackdiff_image_input_has_the_authors_leaky_relu_slope():
    layer = build_tiny_module("crackdiff").network.image_input
    first, second = record_calls(layer.dense[0]), record_calls(layer.dense[1])
    layer(torch.rand(1, 3, 8, 8))
    before_activation, width = layer.dense[0](first[0][0]), first[0][0].shape[1]
    torch.testing.assert_close(second[0][0][:, width:], torch.maximum(before_activation, 0.01 * before_activation))
