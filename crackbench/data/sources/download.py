"""Download a dataset's zip file, with retries and resume, and install its contents."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from crackbench.config.catalog import DatasetSpec
from crackbench.data.sources import archives
from crackbench.errors import UserError
from crackbench.files import write_json
from crackbench.progress import end_progress, log_progress

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
MAX_RETRIES = 5
PROGRESS_TITLE = "Downloading"


class TransferError(Exception):
    """The server did not deliver the archive."""


def download_dataset(spec: DatasetSpec, directory: Path, url: str | None = None) -> Path:
    """Create `directory` atomically. `url` replaces the makers' link, and may be the path of a zip file."""
    remedy = (
        f"Get it from {spec.page} and unpack it in {directory}, or point to your copy with data.root=DIR (DATA=DIR)."
    )
    if not (url := url or spec.url):
        raise UserError(
            f"{spec.name} is not in {directory}, and its makers give no direct link to a zip file. {remedy}"
        )
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        # Two processes must not append to one partial download.
        with FileLock(
            user_cache_path("crackbench", appauthor=False, ensure_exists=True) / f"{spec.name}-download.lock"
        ):
            if not any(directory.glob("*")):
                logger.info("Fetching %s from %s\n%s. %s.", spec.name, url, spec.description, spec.terms)
                with _fetch_archive(url, directory) as archive:
                    _install_archive(archive, directory, spec.name)
    except TransferError as error:
        raise UserError(f"{spec.name} could not be downloaded from {url}: {error}. {remedy}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{url} did not give an intact zip file. {remedy}") from error
    except (archives.ArchiveError, OSError, RuntimeError) as error:
        raise UserError(f"{spec.name} could not be put in {directory}: {error}. {remedy}") from error
    return directory


def _install_archive(archive: Path, directory: Path, name: str) -> None:
    with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=directory.parent) as scratch:
        content = archives.extract_dataset(archive, Path(scratch) / "unpacked", name)
        # The makers publish no checksum. This one lets two copies be compared.
        with archive.open("rb") as stream:
            write_json(content / "download.json", {"sha256": hashlib.file_digest(stream, "sha256").hexdigest()})
        content.replace(directory)


@contextmanager
def _fetch_archive(url: str, directory: Path) -> Iterator[Path]:
    """Yield the archive's path. An unfinished transfer stays beside `directory`, for the next call to resume."""
    if not re.match(r"https?://", url, re.IGNORECASE):
        yield Path(url).expanduser()
        return
    staging = directory.with_name(f".{directory.name}-{hashlib.sha256(os.fsencode(url)).hexdigest()[:12]}.download")
    archive = staging / "archive.zip"
    staging.mkdir(exist_ok=True)
    try:
        _transfer_file(url, archive)
        _refuse_web_page(archive)
        yield archive
    except archives.ArchiveError:
        shutil.rmtree(staging)
        raise
    finally:
        end_progress(PROGRESS_TITLE)
        archive.unlink(missing_ok=True)
        with suppress(OSError):
            staging.rmdir()


def _transfer_file(url: str, target: Path, may_restart: bool = True) -> None:
    import gdown  # Slow to import, and most commands download nothing.
    import requests

    try:
        gdown.download(
            url,
            str(target),
            quiet=True,
            resume=True,
            retries=MAX_RETRIES,
            timeout=TIMEOUT_SECONDS,
            progress=_record_progress,
            use_cookies=False,
            # Some hosts answer gdown's default, a browser's user agent, with a preview page.
            user_agent=None if gdown.parse_url.is_google_drive_url(url) else requests.utils.default_user_agent(),
        )
    except gdown.FileURLRetrievalError as error:
        raise TransferError(
            "Google Drive sent a page instead of the file, as it does when the file's download quota is exceeded. "
            f"Try again in a day. The details: {' '.join(str(error).split()).rstrip('.')}"
        ) from error
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        is_quota = status == HTTPStatus.TOO_MANY_REQUESTS
        raise TransferError(f"HTTP {status}{', the download quota is exceeded. Try again later' * is_quota}") from error
    except (gdown.DownloadError, requests.RequestException) as error:
        # Without a network error as its cause, the server has refused the byte range, and would do so every time.
        if may_restart and isinstance(error, gdown.DownloadError) and error.__cause__ is None:
            for partial in target.parent.iterdir():
                partial.unlink()
            _transfer_file(url, target, may_restart=False)
            return
        cause = type(error.__cause__ or error).__name__
        raise TransferError(f"the connection failed ({cause}). Repeat the command to resume") from error


def _record_progress(byte_count: int, total: int | None) -> None:
    if max(byte_count, total or 0) > archives.MAX_BYTES:
        raise archives.ArchiveError(f"the download exceeds {archives.MAX_BYTES:,} bytes")
    log_progress(PROGRESS_TITLE, byte_count, total, f"{byte_count / 1e6:,.0f} MB")


def _refuse_web_page(archive: Path) -> None:
    with archive.open("rb") as stream:
        if stream.read(256).lstrip().startswith(b"<"):
            raise TransferError("the server sent a web page, such as a quota or sign-in page, instead of a zip file")
