import pytest
import torch
from module_helpers import build_tiny_module, create_batch

from crackbench.models import compilation


def compute_gradients(name, expected_pixels, bfloat16=False):
    module = build_tiny_module(name)
    with module.dispatcher.expect_pixels(expected_pixels), torch.autocast("cpu", enabled=bfloat16):
        loss = module.compute_loss(*create_batch())
    loss.backward()
    gradients = [parameter.grad for parameter in module.parameters()]
    return module.dispatcher.outcomes, (loss.item(), gradients, module.state_dict())


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("name", ["crackdiff", "crackdiff-fast", "unet-resnet18"])
def test_only_long_work_is_compiled_and_the_decision_has_no_side_effect(name, bfloat16, monkeypatch):
    monkeypatch.setitem(compilation.MIN_COMPILED_FLOPS, "cpu", 1e15)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    outcomes, results = zip(*(compute_gradients(name, pixels, bfloat16) for pixels in (0, 1e6, 1e18)), strict=True)
    assert [set(outcome.values()) for outcome in outcomes] == [set(), set(), {"compiled"}]
    torch.testing.assert_close(results[1:], results[:1] * 2, atol=0, rtol=0)


@pytest.mark.parametrize("failing_pass", ["forward", "backward"])
def test_compiler_failure_in_either_pass_falls_back_and_is_recorded(failing_pass, monkeypatch):
    def fail(*_):
        raise RuntimeError(f"no {failing_pass} kernel")

    def compile_badly(function, **_):
        def call(*arguments):
            (logits := function(*arguments)).register_hook(fail)
            return fail() if failing_pass == "forward" else logits

        return call

    monkeypatch.setitem(compilation.MIN_COMPILED_FLOPS, "cpu", 1)
    monkeypatch.setattr(torch, "compile", compile_badly)
    (outcomes, result), (_, expected) = (compute_gradients("unet-resnet18", pixels) for pixels in (1e6, 0))
    assert outcomes == {"forward, training": f"eager after RuntimeError: no {failing_pass} kernel"}
    torch.testing.assert_close(result, expected, atol=0, rtol=0)


def test_crackdiff_denoiser_has_no_graph_break():
    network = build_tiny_module("crackdiff").network
    arguments = torch.rand(1, 1, 8, 8), torch.rand(1, 8, 8, 8), torch.tensor([3]), torch.tensor([0.5]), ("noise",)
    compiled = torch.compile(network.eval().denoise, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(*arguments), network.denoise(*arguments))


@pytest.mark.gpu
def test_compiled_sampling_on_a_gpu_matches_eager_sampling():
    images, settings = torch.rand(1, 3, 64, 64, device="cuda"), {"sampler__head": "mask", "sampler__steps": 10}
    eager, compiled = (
        build_tiny_module("crackdiff", compile=mode, **settings).cuda().eval() for mode in ("never", "always")
    )
    torch.testing.assert_close(compiled(images).sigmoid(), eager(images).sigmoid(), atol=0.01, rtol=0)
    assert compiled.dispatcher.outcomes == {"denoise, inference": "compiled"}
