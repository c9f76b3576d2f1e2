"""What the command sets for its own process, and what the library leaves alone."""

import json
import os
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_baseline__, __cpu_dispatch__, __cpu_features__

from sensspec.cli.process import is_zen_4

AVX2, AVX512 = "fpu sse2 avx avx2", "fpu sse2 avx avx2 avx512f avx512dq"
SETTINGS = "NPY_ENABLE_CPU_FEATURES", "NPY_DISABLE_CPU_FEATURES", "OPENBLAS_NUM_THREADS"
COMMAND = """
import atexit, json, os, sys
from sensspec.cli import app, process

def tell():
    from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__
    used = [name for name in __cpu_dispatch__ if __cpu_features__[name]]
    print(json.dumps({"used": used, "environ": dict(os.environ), "modules": list(sys.modules)}))

atexit.register(tell)
process._CPU_INFO = sys.argv[1]
sys.argv[1:] = "report", "--counts", "tp=139,fp=20,fn=32,tn=112"
app.main()
"""
needs_avx2 = pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="every Zen 4 has AVX2")


def cpu_info(vendor="AuthenticAMD", family=25, flags=AVX512):
    core = f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: 17\nflags\t\t: {flags}\n"
    return "".join(f"processor\t: {number}\n{core}power management:\n\n" for number in range(2))


def python(code, *arguments, **settings):
    environ = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    command = [sys.executable, "-W", "error::ImportWarning", "-c", code, *arguments]
    ran = subprocess.run(command, env=environ | settings, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


def after_command(folder, info, **settings):
    if info is not None:
        (folder / "cpuinfo").write_text(info)
    printed = python(COMMAND, folder / "cpuinfo", **settings)
    assert "81.3%" in printed
    return json.loads(printed.splitlines()[-1])


def is_avx512(feature):
    return feature.startswith("AVX512") or feature == "X86_V4"


@pytest.mark.parametrize(
    ("info", "expected"),
    [
        (cpu_info(), True),
        (cpu_info(flags=AVX2), False),  # Zen 3
        (cpu_info(family=26), False),  # Zen 5
        (cpu_info("GenuineIntel", 6), False),
        ("processor\t: 0\nFeatures\t: fp asimd\nCPU architecture: 8\n", False),
        ("", False),
    ],
)
def test_only_zen_4_is_recognised(info, expected):
    assert is_zen_4(info.splitlines(keepends=True)) == expected


@needs_avx2
def test_on_zen_4_numpy_loses_avx512_and_nothing_else(tmp_path):
    usual = after_command(tmp_path, cpu_info("GenuineIntel", 6))
    assert "NPY_ENABLE_CPU_FEATURES" not in usual["environ"]
    used = after_command(tmp_path, cpu_info())["used"]
    assert used == [name for name in usual["used"] if not is_avx512(name)]
    assert {"AVX2", "X86_V3"} & {*used, *__cpu_baseline__}


@needs_avx2
@pytest.mark.skipif(not __cpu_dispatch__, reason="this NumPy has no features to choose from")
@pytest.mark.parametrize("name", SETTINGS)
def test_the_users_settings_stand(tmp_path, name):
    value = dict(zip(SETTINGS, [__cpu_baseline__[0], __cpu_dispatch__[-1], "2"], strict=True))[name]
    environ = after_command(tmp_path, cpu_info(), **{name: value})["environ"]
    assert environ[name] == value
    assert sum(each in environ for each in SETTINGS[:2]) == 1


def test_a_command_needs_no_cpu_info_and_loads_its_own_job_alone(tmp_path):
    modules = after_command(tmp_path, None)["modules"]
    assert [name for name in modules if name.endswith(".job")] == ["sensspec.jobs.report.job"]
    assert not {"scipy", "duckdb", "narwhals", "sensspec.metrics"} & set(modules)
    by_typer = "import sys, typer; sys.exit('rich.console' in sys.modules)"  # older ones load it
    assert ("rich.console" in modules) == subprocess.call([sys.executable, "-c", by_typer])


def test_the_library_changes_nothing_in_its_callers_process():
    python("""
import gc, os, sys
before = dict(os.environ), gc.get_threshold()
import sensspec, sensspec.cli.app
assert "numpy" not in sys.modules
sensspec.report([0, 1, 1], score=[0.1, 0.4, 0.3]).to_dict()
assert (dict(os.environ), gc.get_threshold()) == before
""")


def test_every_public_name_is_there_before_its_first_use():
    python("""
import sensspec
assert {*sensspec.__all__, "metrics", "__version__"} <= set(dir(sensspec))
assert not hasattr(sensspec, "no_such_name")
assert sensspec.metrics.sensitivity_score([1, 1], [1, 0]) == 0.5
from sensspec import *
assert all(globals()[name].__name__ == name for name in sensspec.__all__)
""")
