import pytest

from app.datasets.schemas import UploadOptions
from app.datasets.service import convert, read_upload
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
    def read(content, limits=None, **options):
        content = content.encode() if isinstance(content, str) else content
        asked, settings = UploadOptions(**options), Settings(**limits or {})
        with (tmp_path / "table").open("wb", buffering=0) as file:
            return Reading(convert(read_upload(content, asked, settings), asked, settings, file))

    return read
