import resource

import pytest

from metabo_r import InputError
from metabo_r.workflows.collection.store import Store


def test_a_disk_that_fills_gives_one_message(tmp_path):
    store = Store(tmp_path)
    store.start(1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be stored"), store.waiting_room() as room:
            room.put("task", bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert store.seed() == 1
