import gzip
import json

import anndata
import pytest

from hgmf.data import read

anndata.settings.allow_write_nullable_strings = True  # the strings of pandas 3


@pytest.fixture
def folder(tmp_path):
    """Write files, named with ".csv" unless they have a suffix, and return their folder."""

    def write(**files):
        for name, content in files.items():
            path = tmp_path / (name if "." in name else f"{name}.csv")
            path.parent.mkdir(exist_ok=True)
            if isinstance(content, str):
                content = gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
            path.write_bytes(content)
        return tmp_path

    return write


@pytest.fixture
def load(folder):
    """Write files and read them, checking that a model fitted on them would read them alike."""

    def write_and_read(files, **options):
        path = folder(**files)
        path = next(path.iterdir()) if len(files) == 1 and "/" not in next(iter(files)) else path
        data = read(path, **options)
        schema = json.loads(json.dumps(data.schema))
        assert read(path, schema=schema).match(schema).fingerprints().tolist() == data.fingerprints().tolist()
        return data

    return write_and_read
