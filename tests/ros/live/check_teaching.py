"""The services that teach and relabel objects, on the real reasoner node with stand-in models."""

import numpy as np
import pytest
from robomem_msgs.msg import Error
from sensor_msgs.msg import Image

from robomem.app.models import Models
from robomem.records.entities import Sample
from robomem.records.facts import Fact
from tests.ros.live import check_planners
from tests.ros.live.check_planners import reasoner, refusal, stand_in
from tests.support.percepts import vector

memory = check_planners.memory


class SameLooks:
    def embed_images(self, images):
        return [vector("dinov2-small", "box") for _ in images]


@pytest.fixture(scope="module")
def client(memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBOMEM_OPEN_VOCABULARY", "false")
        with reasoner(memory.store.folder, "/") as (_, client):
            yield client


def test_an_object_is_relabelled_hidden_and_brought_back(client):
    def labels():
        return {each.label for each in client.entities("object")}

    lamp = client.relabel("lamp", "torch")
    assert labels() == {"mug", "torch"}
    assert client.relabel(lamp.id, None).id == lamp.id and labels() == {"mug"}
    client.relabel(lamp.id, "lamp")
    assert labels() == {"mug", "lamp"}
    assert "blank" in refusal(lambda: client.relabel(lamp.id, ""), Error.BAD_REQUEST)


def test_an_object_is_enrolled_with_its_owner(client, memory, monkeypatch):
    def get(models, role):
        return SameLooks() if role == "appearance" else stand_in(models, role)

    monkeypatch.setattr(Models, "get", get)
    pixels = np.random.default_rng(0).bytes(32 * 32 * 3)
    picture = Image(height=32, width=32, encoding="rgb8", step=96, data=pixels)
    box = client.enroll_object("pill box", images=[picture], owner="Ana")
    assert (box.kind, box.name) == ("object", "pill box")
    assert [sample.entity_id for sample in memory.store.select(Sample)] == [box.id]
    (owned,) = memory.store.select(Fact, about=[box.id])
    assert memory.store.entity_index.render(owned.text) == "Ana owns the pill box."
    assert "at least one" in refusal(lambda: client.enroll_object("tin"), Error.BAD_REQUEST)
