import pytest

import knotwork as kw


@pytest.fixture(scope="session")
def read_text(tmp_path_factory):
    """Read text, or bytes, as a file with an extension."""
    folder = tmp_path_factory.mktemp("files")

    def read(extension, text):
        path = folder / f"net.{extension}"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return kw.read(path)

    return read
