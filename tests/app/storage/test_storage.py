import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import app.main  # noqa: F401 - for every table
from app.auth.service import Keyring, Scope, create_key, revoke_key
from app.errors import NotFound, Unavailable, explain
from app.jobs.context import JobContext, TaskResult
from app.jobs.queue import JobQueue, set_up_queue
from app.jobs.schemas import NewJob
from app.jobs.service import delete as delete_job
from app.jobs.tables import JobRow
from app.settings import Settings
from app.storage import Storage, chunks
from app.storage.database import Base, now
from app.storage.migrating import migrate, open_database
from app.training.service import require_inputs

CONTENT = random.Random(0).randbytes(2 * chunks.CHUNK_BYTES + 5)


@pytest.fixture
def empty(tmp_path, database_url):
    storage = Storage(Settings(data_dir=tmp_path, database_url=database_url, disk_cache_bytes=len(CONTENT)))
    migrate(storage.database)
    set_up_queue(storage.database)
    yield storage
    storage.database.engine.dispose()


def count(storage, table):
    with storage.database.read() as session:
        return session.scalar(sa.select(sa.func.count()).select_from(table))


def test_migrations_started_together_give_exactly_the_tables(tmp_path, database_url):
    settings = Settings(data_dir=tmp_path, database_url=database_url)
    # Each waits, fully imported, for the same word.
    script = (
        "from app.jobs.queue import *; from app.storage.migrating import *; print(flush=True); input(); "
        "set_up_queue(open_database(Settings()))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | settings.environment()}
    starters = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    with ThreadPoolExecutor(len(starters)) as pool:
        list(pool.map(lambda starter: starter.communicate(b"\n"), starters))
    assert [starter.returncode for starter in starters] == [0, 0, 0]

    database = open_database(settings)
    with database.engine.connect() as connection:
        # On SQLite, DBOS's tables share the namespace.
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in Base.metadata.tables}
        options = ours if database.is_sqlite else {}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Base.metadata) == []
    database.engine.dispose()


def test_blobs_come_back_whole_and_the_disk_cache_keeps_to_its_budget(empty):
    with empty.blobs.storing(CONTENT) as first, empty.blobs.storing(CONTENT[::-1]) as second:
        assert count(empty, chunks.Chunk) == 6
    for blob, content in [(first, CONTENT), (second, CONTENT[::-1]), (first, CONTENT)]:
        with empty.blobs.open(blob.id) as file:
            assert file.read() == empty.blobs.read(blob.id) == content
        assert empty.disk.copies() == {blob.id}


def test_a_sweep_removes_only_old_blobs_that_nothing_refers_to(empty):
    with (
        empty.blobs.storing(b"used") as used,
        empty.blobs.storing(b"lost"),
        empty.database.write() as session,
    ):
        session.add(JobRow(kind="score", spec={}, warnings=[], blob_id=used.id))
        session.execute(sa.update(chunks.Blob).values(created_at=now() - timedelta(days=2)))
    with empty.blobs.storing(b"being written") as fresh:
        empty.blobs.sweep()
    with empty.database.read() as session:
        assert set(session.scalars(sa.select(chunks.Blob.id))) == {used.id, fresh.id}


def test_a_database_that_fills_up_gives_507_and_keeps_no_part(tmp_path):
    storage = Storage(Settings(data_dir=tmp_path))
    migrate(storage.database)
    set_up_queue(storage.database)
    with storage.database.read() as session:
        page_size = session.scalar(sa.text("PRAGMA page_size"))
    storage.database.engine.dispose()
    room_for_one_chunk = f"PRAGMA max_page_count = {int(1.5 * chunks.CHUNK_BYTES / page_size)}"
    sa.event.listen(storage.database.engine, "connect", lambda opened, _: opened.execute(room_for_one_chunk))
    with pytest.raises(sa.exc.OperationalError) as raised, storage.blobs.storing(CONTENT):
        pass
    assert explain(raised.value).status == 507
    assert count(storage, chunks.Blob) == count(storage, chunks.Chunk) == 0


@pytest.mark.parametrize(
    "gone", [{"dataset_id": "gone"}, {"input_model": "gone:1"}, {"spec": {"validation_dataset_id": "gone"}}]
)
def test_a_job_whose_input_went_after_its_check_is_not_accepted(empty, gone):
    queue = JobQueue(empty, wake_workers=lambda: None, require_inputs=require_inputs)
    job = NewJob(**{"kind": "score", "spec": {}} | gone)
    with pytest.raises(NotFound, match="gone"):
        queue.submit(lambda: job, idempotency_key=None, request_sha256=None)
    assert count(empty, JobRow) == 0


def add_up(job, numbers):
    return TaskResult(sum(numbers))


def test_stored_tasks_stand_when_a_rerun_would_divide_the_work_otherwise(empty, tmp_path):
    with empty.database.write() as session:
        session.add(job := JobRow(kind="train", spec={}, warnings=[], status="running", started_at=now()))
    for arguments in ([[1], [2], [3]], [[1, 2, 3]]):
        results = JobContext(empty, job, scratch=tmp_path, memo={}).map(add_up, arguments)
        assert [result.value for result in results] == [1, 2, 3]


def test_revoking_the_last_key_does_not_open_the_server(empty):
    assert not Keyring(empty.database, empty.settings).required
    key, secret = create_key(empty.database, name="only", scope=Scope.ADMIN)
    revoke_key(empty.database, key.id)
    keyring = Keyring(empty.database, empty.settings)
    assert keyring.required
    assert keyring.scope_of(f"Bearer {secret}".encode()) is None


@pytest.mark.parametrize("size", [0, 1, chunks.CHUNK_BYTES, 2 * chunks.CHUNK_BYTES, len(CONTENT)])
def test_a_file_is_stored_whole_and_becomes_the_cached_copy(empty, size):
    with empty.disk.scratch() as folder:
        (folder / "file").write_bytes(CONTENT[:size])
        with empty.blobs.storing(folder / "file") as blob:
            assert blob.size == size
    assert count(empty, chunks.Chunk) == blob.n_chunks
    assert empty.blobs.read(blob.id) == CONTENT[:size]
    assert empty.disk.copies() == {blob.id}


def test_a_blob_whose_row_is_not_written_leaves_nothing(empty):
    with pytest.raises(ZeroDivisionError), empty.blobs.storing(CONTENT):
        raise ZeroDivisionError
    assert count(empty, chunks.Blob) == count(empty, chunks.Chunk) == 0


def test_a_stopping_server_gives_up_a_blob_that_it_has_begun(empty):
    empty.blobs.stop_storing_in(0)
    with pytest.raises(Unavailable, match="nothing was stored"), empty.blobs.storing(CONTENT):
        pass
    assert count(empty, chunks.Blob) == count(empty, chunks.Chunk) == 0


def test_a_row_and_its_blob_go_together_or_not_at_all(empty):
    with empty.blobs.storing(b"shared") as blob, empty.database.write() as session:
        jobs = [JobRow(kind="score", spec={}, warnings=[], status="failed", blob_id=blob.id) for _ in "ab"]
        session.add_all(jobs)
    with pytest.raises(sa.exc.IntegrityError):  # the other row keeps the blob from going
        delete_job(empty, jobs[0].id)
    assert (count(empty, JobRow), count(empty, chunks.Chunk)) == (2, 1)
