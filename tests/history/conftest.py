import pytest

from tests.history.site import Site


@pytest.fixture
def site(world):
    return Site(world)


@pytest.fixture
def either_site(either_world):
    return Site(either_world)
