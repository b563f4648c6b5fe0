import os
import shutil
import tempfile

import pytest
from hypothesis import settings

from evoyard.engine.agreement.calls import Effort

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Share one new kernel cache among all test processes, unless one is named."""
    # Containers often set this, and each process would then compile all our modules anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Or the threads of numpy's and scipy's BLAS spin for 0.1 s each, in every new process.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if "EVOYARD_CACHE" not in os.environ:
        os.environ["EVOYARD_CACHE"] = cache = tempfile.mkdtemp(prefix="evoyard-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["brief", pytest.param("whole", marks=pytest.mark.slow)])
def checks(request, monkeypatch):
    """All of `evoyard check`. When brief, its episodes in plain Python are fewer and shorter."""
    if request.param == "brief":
        monkeypatch.setattr("evoyard.testing.tasks.THOROUGH", Effort(2000, 0.5))
        monkeypatch.setattr("evoyard.testing.tasks.ROUNDS", 25)
    return request.param
