import pytest

from sensspec.kernels import threads


@pytest.fixture(params=[1, 4])
def cores(request, monkeypatch):
    """A machine of so many cores, on which even short arrays are shared among threads."""
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(request.param), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads, "LEAST_ROWS", 4)
