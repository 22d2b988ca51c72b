"""What a service function needs in order to reach stored state."""

from app.settings import Settings
from app.storage.blobs import Blobs
from app.storage.database import Database
from app.storage.disk import Disk


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.disk = Disk(settings)
        self.disk.release_if_full()  # or the process could not start, and nothing could be deleted
        self.database = Database(settings)
        self.blobs = Blobs(self.database, self.disk)
