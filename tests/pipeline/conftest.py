from functools import partial

import pytest

from tests.pipeline import projects

pytest.importorskip("tensorflow")


@pytest.fixture
def configure(tmp_path):
    return partial(projects.configure, tmp_path)


@pytest.fixture
def train(tmp_path):
    return partial(projects.train, tmp_path)
