from robomem.sources.opening import open_source
from tests.support.media_files import write_media


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_media(tmp_path / "a.mkv", audio="flac", metadata={"title": "caf?? noir"})
    path.write_bytes(path.read_bytes().replace(b"caf??", b"caf\xe9\xe9"))
    assert list(open_source(path).signals(0))
