"""The machine that the figures come from, and whether NumPy sorts with AVX-512 on it."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_baseline__, __cpu_dispatch__, __cpu_features__


def described() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    sorting = "with" if uses_avx512() else "without"
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {sorting} AVX-512"
    )


def _processor() -> str:
    """A virtual machine often gives only a brand, so the family and model go with the name."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    name = fields.get("model name", platform.machine())
    if "cpu family" not in fields:
        return name
    return f"{name} (family {fields['cpu family']}, model {fields['model']})"


def _avx512_among(features: list[str]) -> list[str]:
    return [x for x in features if __cpu_features__[x] and x.startswith(("AVX512", "X86_V4"))]


def uses_avx512() -> bool:
    return bool(_avx512_among(__cpu_baseline__ + __cpu_dispatch__))


def can_turn_avx512_off() -> bool:
    return uses_avx512() and not _avx512_among(__cpu_baseline__)


def run_without_avx512(*arguments: str) -> None:
    """Python in a new process, as NumPy chooses its features once."""
    unused = [name for name in __cpu_dispatch__ if not __cpu_features__[name]]
    dropped = " ".join(unused + _avx512_among(__cpu_dispatch__))
    settings = {"NPY_DISABLE_CPU_FEATURES": dropped, "NPY_ENABLE_CPU_FEATURES": ""}
    subprocess.run([sys.executable, *arguments], env=os.environ | settings, check=True)
