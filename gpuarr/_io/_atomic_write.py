"""Writes a file so that a failure leaves the old one as it was.

The new contents go to a temporary file, which then takes the old one's name. Where a rename would
change what the path means (hard links, another owner, an open descriptor) or is not permitted, the
finished contents are copied over the old ones instead.
"""

import contextlib
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from typing import Any


def _is_descriptor(path: str) -> bool:
    """Whether the path leads to one of a process's open files, as /dev/stdout does."""
    while os.path.islink(path):
        folder = os.path.realpath(os.path.dirname(path))
        if folder.startswith("/proc/"):
            return True
        path = os.path.join(folder, os.readlink(path))
    return False


def _copy_over(staged: str, path: str) -> None:
    size = os.path.getsize(staged)
    with open(staged, "rb") as source, open(os.open(path, os.O_WRONLY), "wb") as target:
        old_size = os.fstat(target.fileno()).st_size
        if size > old_size:
            # A full disk is found before any old byte is overwritten.
            try:
                os.posix_fallocate(target.fileno(), old_size, size - old_size)
            except BaseException:
                target.truncate(old_size)
                raise
        try:
            shutil.copyfileobj(source, target)
            target.truncate()
        except KeyboardInterrupt:
            # The old contents are gone, so the new ones must be whole.
            source.seek(0)
            target.seek(0)
            shutil.copyfileobj(source, target)
            target.truncate()
            raise


def _renamed_over(staged: str, path: str, old: os.stat_result) -> bool:
    """Whether the staged file has replaced the old one, with its owner and permissions."""
    with open(staged, "rb") as file:
        os.fsync(file.fileno())
    try:
        os.chown(staged, old.st_uid, old.st_gid)
        shutil.copystat(path, staged)
        os.utime(staged)
        os.replace(staged, path)
    except OSError as error:
        # Another's file, or one that is mounted on its own, as in a container.
        if error.errno in (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EBUSY, errno.ENOTSUP):
            return False
        raise
    return True


def write_path(path: str, write: Callable[[str], object]) -> None:
    """Call write() with a path of the same base name, and move what it wrote to `path`."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None:
        if not stat.S_ISREG(old.st_mode):
            write(path)  # A pipe or a terminal has no contents to lose.
            return
        os.close(os.open(path, os.O_WRONLY))  # A rename would ignore that the file is read-only.

    target, beside = os.path.realpath(path), None
    if old is None or (old.st_nlink == 1 and not _is_descriptor(path)):
        try:
            beside = tempfile.TemporaryDirectory(prefix=".gpuarr-", dir=os.path.dirname(target))
        except OSError as error:
            if old is None:
                raise OSError(error.errno, error.strerror, path) from None
    with beside or tempfile.TemporaryDirectory(prefix="gpuarr-") as folder:
        # NumPy chooses the compression by the name.
        staged = os.path.join(folder, os.path.basename(path))
        write(staged)
        if old is None:
            os.replace(staged, target)
        elif not (beside and _renamed_over(staged, target, old)):
            _copy_over(staged, path)


def write_open_file(file: Any, write: Callable[[Any], object]) -> None:
    """Call write() with a binary file, and pass on what it wrote only if it succeeds."""
    with tempfile.TemporaryFile() as staged:
        write(staged)
        staged.seek(0)
        shutil.copyfileobj(staged, file)
    with contextlib.suppress(AttributeError):
        file.flush()
