"""A directory of log files, kept within a quota."""

import fcntl
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.fieldlog import paths
from edge.fieldlog.clock import LogClock
from edge.fieldlog.entries import Entry, Topic
from edge.fieldlog.erasure_markers import ErasureMonitor, delete_expired_markers
from edge.fieldlog.log_file import FileKind, LogFileReader, identify_file
from edge.fieldlog.reader import report_damage
from edge.fieldlog.rewrite import rewrite_file
from edge.fieldlog.scanner import Damage, DamageKind
from edge.fieldlog.writer import LogFileWriter

logger = logging.getLogger(__name__)

DIRECTORY_MODE = 0o770
MAX_FILE_SIZE_BYTES = 8_000_000
MIN_FILES_PER_QUOTA = 10
# Only the newest files can have been open when the power failed.
RECOVERY_FILE_COUNT = 3


class LogStore:
    """Appends entries to numbered files, and deletes the oldest files to stay within the quota.

    Only `erasure_monitor` may be used from a second thread. Nothing is created on disk before the
    first `append_entries`.

    Args:
        directory: Where the files go. Other files in it are left alone.
        quota_bytes: The most that the log files may take together.
        clock: Dates the entries. By default their times are `time.monotonic()`.
    """

    def __init__(self, directory: Path, quota_bytes: int, clock: LogClock | None = None) -> None:
        self.directory = directory
        self.clock = clock or LogClock()
        self.erasure_monitor = ErasureMonitor(directory, self.clock)
        self._quota_bytes = quota_bytes
        self._max_file_size_bytes = min(quota_bytes // MIN_FILES_PER_QUOTA, MAX_FILE_SIZE_BYTES)
        self._writer: LogFileWriter | None = None
        self._file_clock_offset_ns = self.clock.offset_ns
        self._handled_marker_count = 0

    def append_entries(self, entries: Sequence[Entry], header: bytes) -> None:
        """Write entries and sync them to disk, except those in a span that has been erased.

        Args:
            entries: Entries with monotonic times.
            header: The /run message, with which each new file starts.

        Raises:
            OSError: The entries may be lost. The next call starts a new file.
        """
        try:
            self.directory.mkdir(DIRECTORY_MODE, parents=True, exist_ok=True)
            with paths.lock_directory(self.directory):
                self._release_file_after_erasure()
                self.clock.synchronize()
                if self.clock.offset_ns != self._file_clock_offset_ns:
                    self._finish_file()  # the times within one file come from one clock
                    self._file_clock_offset_ns = self.clock.offset_ns
                for entry in entries:
                    if not self.erasure_monitor.is_erased(entry.time_span):
                        self._write_entry(entry, header)
                if self._writer:
                    self._writer.sync_to_disk()
        except OSError:
            self._abort_file()
            raise

    def close(self) -> None:
        """Index the current file. If that fails, the next start does it."""
        try:
            if self._writer:
                with paths.lock_directory(self.directory):
                    self._release_file_after_erasure()
                    self._finish_file()
        except OSError as error:
            logger.info("cannot finish the log file in %s: %s", self.directory, error)
            self._abort_file()

    def _write_entry(self, entry: Entry, header: bytes) -> None:
        time_ns = self.clock.to_unix_ns(entry.time_ns)
        writer = self._writer or self._start_file(Entry(time_ns, Topic.RUN, header))
        writer.add_entry(entry._replace(time_ns=time_ns))
        if writer.size_bytes >= self._max_file_size_bytes:
            self._finish_file()

    def _release_file_after_erasure(self) -> None:
        """Stop using the current file if `log forget` may have replaced or overwritten it."""
        self.erasure_monitor.refresh_markers()
        marker_count = self.erasure_monitor.marker_count
        has_new_marker = marker_count > self._handled_marker_count
        self._handled_marker_count = marker_count
        if self._writer and (has_new_marker or self._writer.is_deleted):
            self._abort_file()

    def _abort_file(self) -> None:
        if self._writer:
            self._writer.abort()
        self._writer = None

    def _finish_file(self) -> None:
        if self._writer:
            self._writer.finish()
            self._writer = None
            self._evict_oldest_files(reserved_bytes=0)

    def _start_file(self, header: Entry) -> LogFileWriter:
        path = paths.choose_next_path(self.directory, header.time_ns)
        paths.delete_temporary_files(self.directory)
        delete_expired_markers(self.directory)
        for recent_path in paths.list_numbered_files(self.directory)[-RECOVERY_FILE_COUNT:]:
            try:
                _add_missing_index(recent_path)
            except OSError as error:  # in use by another service, or no space for a copy
                logger.info("cannot index %s: %s", recent_path, error)
        # Reserve space for the new file, and for a copy while one file is rewritten.
        self._evict_oldest_files(reserved_bytes=2 * self._max_file_size_bytes)
        self._writer = LogFileWriter(path)
        self._writer.add_entry(header)
        logger.info("started the log file %s", path)
        return self._writer

    def _evict_oldest_files(self, reserved_bytes: int) -> None:
        files = paths.list_numbered_files(self.directory)
        sizes_bytes = {path: path.stat().st_size for path in files if path.is_file()}
        excess_bytes = sum(sizes_bytes.values()) + reserved_bytes - self._quota_bytes
        for path, size_bytes in sizes_bytes.items():
            if excess_bytes <= 0:
                break
            excess_bytes -= size_bytes  # a file that is not a field log is outside the quota
            if _is_deletable(path):
                path.unlink()
                logger.info("deleted %s to stay within the log quota", path)


def _is_deletable(path: Path) -> bool:
    try:
        return identify_file(path) is FileKind.FIELD_LOG
    except OSError as error:
        # A log on a failing card must not stop logging, or stay outside the quota for ever.
        logger.info("cannot read %s: %s", path, error)
        return not isinstance(error, PermissionError)


def _add_missing_index(path: Path) -> None:
    """Index a field log that was not finished, or delete it if it holds nothing."""
    if path.is_symlink() or identify_file(path) is not FileKind.FIELD_LOG:
        return
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while a writer has the file open
        reader = LogFileReader(file)
        if reader.scanner.has_index:
            return
        has_content = False
        for segment in reader.scan():
            if isinstance(segment, Damage):
                report_damage(path, segment)
            if not isinstance(segment, Damage) or segment.kind is DamageKind.CHUNK:
                has_content = True
        if has_content:
            rewrite_file(path)
        else:
            path.unlink()
