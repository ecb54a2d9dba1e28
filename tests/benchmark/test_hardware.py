"""GPUs that torch cannot use, simulated by a system directory and torch's own queries."""

import pytest
import torch

from crackbench import hardware
from crackbench.errors import UserError

DRIVER = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  {}  Thu Jun  6 09:41:19 UTC 2024\n"
PCI_CARD = {"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030200\n"}
count_gpus = hardware.count_gpus.__wrapped__


@pytest.fixture
def simulate_machine(tmp_path, monkeypatch):
    def simulate(files, cuda_version="13.0", capability=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(hardware, "SYSTEM_ROOT", tmp_path)
        monkeypatch.setattr(torch.version, "cuda", cuda_version)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "card")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_120"])

    return simulate


@pytest.mark.parametrize(
    ("driver", "cuda_version", "capability", "expected"),
    [
        ("550.90.07", "13.0", None, r"driver is 550\.90\.07.*needs driver 580.*whl/cu126"),
        ("470.256.02", "13.0", None, r"Update the driver\."),
        ("580.65.06", None, None, "built without CUDA.*whl/cu130"),
        ("580.65.06", "13.0", None, "CUDA finds no device"),
        ("580.65.06", "13.0", (7, 0), "is sm_70.*whl/cu126"),
        ("580.65.06", "13.0", (11, 0), "is sm_110.*whl/cu130"),
        (None, "13.0", None, "no NVIDIA driver"),
    ],
)
def test_unusable_gpu_is_an_error_unless_cpus_are_requested(
    simulate_machine, monkeypatch, driver, cuda_version, capability, expected
):
    simulate_machine(
        {"proc/driver/nvidia/version": DRIVER.format(driver)} if driver else PCI_CARD, cuda_version, capability
    )
    with pytest.raises(UserError, match=f"{expected}.*CUDA_VISIBLE_DEVICES="):
        count_gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert count_gpus() == 0


@pytest.mark.parametrize("capability", [None, (7, 5), (8, 9), (9, 0), (10, 3), (13, 0)])
def test_compatible_or_absent_gpu_is_counted(simulate_machine, capability):
    simulate_machine({}, capability=capability)
    assert count_gpus() == (capability is not None)
