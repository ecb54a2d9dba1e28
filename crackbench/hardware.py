"""The machine's devices, and the defaults that follow from them. torch is imported only when a function needs it."""

import os
import platform
import re
import resource
import sys
import warnings
from functools import cache
from pathlib import Path

import psutil

from crackbench.errors import UserError

SYSTEM_ROOT = Path("/")
NVIDIA_FILES = ("proc/driver/nvidia/version", "dev/nvidia0", "usr/lib/wsl/lib/libcuda.so.1")
NVIDIA_PCI_VENDOR, DISPLAY_PCI_CLASS = "0x10de", "0x03"
CPU_REMEDY = "To run on CPUs, set CUDA_VISIBLE_DEVICES= (empty) in the environment."
MIN_DRIVER_VERSIONS = {12: 525, 13: 580}  # For each major CUDA version.
MIN_CUDA_13_CAPABILITY = (7, 5)


@cache
def count_gpus() -> int:
    """Return the number of visible GPUs. Raise `UserError` if the machine has one that torch cannot use."""
    if is_cpu_requested():
        return 0
    import torch

    with warnings.catch_warnings(record=True, action="always") as caught:
        gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        for index in range(gpu_count if torch.version.cuda else 0):
            _require_architecture(index)
    if not gpu_count and _has_nvidia_gpu():
        reported = f" torch reports: {str(caught[0].message).splitlines()[0]}" if caught else ""
        raise UserError(f"This machine has an NVIDIA GPU, but {_explain_unavailable_cuda()} {CPU_REMEDY}{reported}")
    return gpu_count


def is_cpu_requested() -> bool:
    # SLURM sets NoDevFiles in a job that was allocated no GPU.
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1", "NoDevFiles")


def read_driver_version() -> str | None:
    path = SYSTEM_ROOT / NVIDIA_FILES[0]
    match = re.search(r" (\d{3,}\.[\d.]+) ", path.read_text("utf-8")) if path.is_file() else None
    return match[1] if match else None


def _has_nvidia_gpu() -> bool:
    return any((SYSTEM_ROOT / name).exists() for name in NVIDIA_FILES) or any(
        (device / "vendor").read_text("ascii").strip() == NVIDIA_PCI_VENDOR
        and (device / "class").read_text("ascii").startswith(DISPLAY_PCI_CLASS)
        for device in SYSTEM_ROOT.glob("sys/bus/pci/devices/*")
    )


def _explain_unavailable_cuda() -> str:
    import torch

    driver = read_driver_version()
    driver_major = int(driver.partition(".")[0]) if driver else 0
    supported = [cuda for cuda, minimum in MIN_DRIVER_VERSIONS.items() if driver_major >= minimum]
    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA. {_format_install_remedy(max(supported, default=12))}"
    cuda_major = int(torch.version.cuda.partition(".")[0])
    minimum = MIN_DRIVER_VERSIONS.get(cuda_major, 0)
    requirement = f"torch {torch.__version__} (CUDA {torch.version.cuda}) needs driver {minimum} or later"
    if not driver:
        return f"no NVIDIA driver was found, and {requirement}. Install it, or on driver 525 to 579: {_format_pip(12)}"
    if driver_major < minimum:
        alternative = f", or run: {_format_pip(max(supported))}" if supported else "."
        return f"its driver is {driver}, and {requirement}. Update the driver{alternative}"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "unset")
    return (
        f"CUDA finds no device with driver {driver}. Check `nvidia-smi`, CUDA_VISIBLE_DEVICES ({visible}), and that "
        "this job or container was given a GPU (--gpus). Reboot after a driver update."
    )


def _require_architecture(index: int) -> None:
    """A binary (sm) runs on later minor versions of its architecture, and PTX (compute) on any later GPU."""
    import torch

    capability, architectures = torch.cuda.get_device_capability(index), torch.cuda.get_arch_list()
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures)):
        if (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0]):
            return
    remedy = _format_install_remedy(13 if capability >= MIN_CUDA_13_CAPABILITY else 12)
    raise UserError(
        f"GPU {index} ({torch.cuda.get_device_name(index)}) is sm_{capability[0]}{capability[1]}, and torch "
        f"{torch.__version__} was built for {', '.join(architectures)}. {remedy} {CPU_REMEDY}"
    )


def _format_install_remedy(cuda_major: int) -> str:
    return f"Install the CUDA {cuda_major} wheel: {_format_pip(cuda_major)}"


def _format_pip(cuda_major: int) -> str:
    index_url = f"https://download.pytorch.org/whl/{'cu126' if cuda_major == 12 else 'cu130'}"
    return f"`{sys.executable} -m pip install --force-reinstall torch torchvision --index-url {index_url}`."


def get_device_type() -> str:
    return "cuda" if count_gpus() else "cpu"


@cache
def has_native_bfloat16(device_type: str) -> bool:
    """Without hardware support, bfloat16 is emulated and slower than float32."""
    import torch

    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def count_cores() -> int:
    """Return the number of cores in this process's affinity mask."""
    return psutil.cpu_count() if sys.platform == "darwin" else len(psutil.Process().cpu_affinity())


def get_total_memory_bytes() -> int:
    return psutil.virtual_memory().total


def get_peak_memory_bytes() -> int:
    """Return this process's peak GPU allocation, or without a GPU its peak resident memory."""
    import torch

    if count_gpus():
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def describe_hardware(devices: int) -> str:
    import torch

    if count_gpus():
        return f"{devices} × {torch.cuda.get_device_name()}"
    return f"{count_cores()} CPU core{'s' if count_cores() > 1 else ''} ({platform.machine()})"
