"""What a service function needs in order to reach stored state."""

from app.blobs import Blobs
from app.database import Database
from app.settings import Settings


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(self.database, settings)
