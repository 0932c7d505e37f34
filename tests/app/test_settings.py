from robomem import Memory, Settings
from robomem.app.models import Models, pin_name


def test_arguments_beat_the_environment_which_beats_defaults(monkeypatch):
    monkeypatch.setenv("ROBOMEM_THREADS", "3")
    monkeypatch.setenv("ROBOMEM_CAPTIONS", "false")
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2")
    settings = Settings.from_environment(threads="2", language=None)
    assert (settings.threads, settings.captions, settings.language) == (2, False, "auto")
    assert settings.neo4j_password == "hunter2"
    assert "hunter2" not in repr(settings)


def test_a_memory_keeps_its_set_zone_and_embedding_models_but_not_its_detector(tmp_path):
    with Memory.open(tmp_path, Settings(model_set="permissive", time_zone="Asia/Tokyo")) as memory:
        memory.store.set_meta(pin_name("faces"), "dlib-resnet")
    with Memory.open(tmp_path, Settings()) as memory:
        assert (memory.settings.model_set, memory.settings.time_zone) == (
            "permissive",
            "Asia/Tokyo",
        )
        models = Models(Settings(model_set="default", detector="mine.pt"), memory.store)
        assert (models.name("faces"), models.name("objects")) == ("dlib-resnet", "mine.pt")


def test_unnamed_robots_of_one_host_name_get_names_of_their_own_in_a_fleet(tmp_path, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "rover")

    def name_of(folder, **settings):
        with Memory.open(tmp_path / folder, Settings(**settings)) as memory:
            return memory.store.robot

    uri = "bolt://127.0.0.1:7687"  # Opening a memory does not connect.
    first, second = name_of("first", neo4j_uri=uri), name_of("second", neo4j_uri=uri)
    assert first != second and first.startswith("rover-")
    assert name_of("first", neo4j_uri=uri) == name_of("first") == first
    assert name_of("named", neo4j_uri=uri, robot="b") == "b"
    assert name_of("alone") == "rover"
