import pytest


@pytest.fixture
def folder(tmp_path):
    """Write files, named with ".csv" unless they have a suffix, and return their folder."""

    def write(**files):
        for name, content in files.items():
            path = tmp_path / (name if "." in name else f"{name}.csv")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write
