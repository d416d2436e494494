"""Where, and at what precision, training runs."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def mixed_precision(device: str) -> torch.autocast:
    """bfloat16, but only where the hardware has it: emulated, it is slower than single precision."""
    native = (
        torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device, torch.bfloat16, enabled=native)
