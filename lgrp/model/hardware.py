"""Where the encoder runs, and in which precision."""

import ctypes
import platform
from dataclasses import dataclass
from typing import Self

import torch

from lgrp.errors import UserError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    matmul_dtype: torch.dtype  # weights, residuals and layer norms are always fp32
    int8: bool = False  # for the products that need no gradient

    @classmethod
    def detect(cls, device: str = "auto", int8: bool = True) -> Self:
        """CUDA if present. bf16 and int8 only where they are native: else slow, or inexact."""
        present = ("auto", "cpu", "cuda") if torch.cuda.is_available() else ("auto", "cpu")
        if device not in present:
            raise UserError(f"device: got {device!r}. On this machine, use {' or '.join(present)}.")
        if device != "cpu" and "cuda" in present:
            device, bf16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
            int8 = False
        else:
            cpu = torch.cpu.get_capabilities()
            device, bf16 = "cpu", any(cpu.get(name) for name in ("avx512_bf16", "amx_bf16"))
            int8 = int8 and bool(cpu.get("avx2"))
        return cls(torch.device(device), torch.bfloat16 if bf16 else torch.float32, int8)

    def __str__(self) -> str:
        precision = "bf16" if self.matmul_dtype == torch.bfloat16 else "fp32"
        precision += " and int8" if self.int8 else ""
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return f"{name}, {torch.get_num_threads()} threads, {precision}"


def avoid_page_faults() -> None:
    """Reuse freed tensors' memory: by default each step faults it in afresh.

    This holds for the whole process, so only programs call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
