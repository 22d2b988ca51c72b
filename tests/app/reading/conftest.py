from types import SimpleNamespace

import pytest

from app.datasets.conversion import convert_upload
from app.datasets.schemas import UploadOptions
from app.settings import Settings


class Reading:
    """What an upload would answer, by column name. Tables in these tests fit their preview."""

    def __init__(self, dataset):
        self.dataset = dataset
        self.columns = {column["name"]: column for column in dataset.columns}
        self.types = {name: column["type"] for name, column in self.columns.items()}
        self.values = dict(zip(self.columns, map(list, zip(*dataset.preview, strict=True)), strict=True))
        self.warnings = " ".join(dataset.warnings)


@pytest.fixture
def read(tmp_path):
    def read(content, limits=None, charset=None, **options):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / "upload").write_bytes(content)
        asked, settings = UploadOptions(**options), Settings(**limits or {})
        fields = convert_upload(tmp_path / "upload", tmp_path / "table", asked, settings, charset)
        return Reading(SimpleNamespace(**fields))

    return read
