from robomem.models.lazy_session import LazySession


def test_a_network_is_opened_again_only_after_it_was_idle():
    lazy = LazySession(object)
    first = lazy.get()
    lazy.release(idle_s=3600)
    assert lazy.get() is first
    lazy.release(idle_s=0)
    assert lazy.get() is not first
