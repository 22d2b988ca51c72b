"""What a service function needs in order to reach stored state."""

from app.settings import Settings
from app.storage.blobs import Blobs
from app.storage.database import Database


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(self.database, settings)
