"""Open files that behave alike on every system: they can be locked, renamed and reopened."""

import contextlib
import os
import sys
from typing import IO

# Only Linux opens a descriptor's path afresh. On macOS, the two would share one position.
REOPENS_DESCRIPTORS = sys.platform == "linux"

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    # These constants have the names and values that they have in the Windows API.
    _GENERIC_READ = 1 << 31
    _GENERIC_WRITE = 1 << 30
    _FILE_SHARE_READ = 1
    _FILE_SHARE_WRITE = 2
    _FILE_SHARE_DELETE = 4
    _CREATE_NEW = 1
    _OPEN_EXISTING = 3
    _OPEN_ALWAYS = 4
    _FILE_ATTRIBUTE_NORMAL = 0x80
    _INVALID_HANDLE_VALUE = -1

    # Nobody can read a locked byte, so the one that stands for a file lies past most files' ends.
    _LOCKED_BYTE = 2**31 - 2

    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = ctypes.c_ssize_t
    _create_file.argtypes = [
        wintypes.LPCWSTR,  # lpFileName
        wintypes.DWORD,  # dwDesiredAccess
        wintypes.DWORD,  # dwShareMode
        wintypes.LPVOID,  # lpSecurityAttributes
        wintypes.DWORD,  # dwCreationDisposition
        wintypes.DWORD,  # dwFlagsAndAttributes
        wintypes.HANDLE,  # hTemplateFile
    ]

    def _creation_disposition(flags: int) -> int:
        if flags & os.O_EXCL:
            return _CREATE_NEW
        if flags & os.O_CREAT:
            return _OPEN_ALWAYS
        return _OPEN_EXISTING

    def opener(path: str, flags: int) -> int:
        """Open a file as `open` would, but leave it renamable and never truncate it."""
        access = _GENERIC_READ
        if flags & (os.O_WRONLY | os.O_RDWR):
            access |= _GENERIC_WRITE
        sharing = _FILE_SHARE_READ | _FILE_SHARE_WRITE | _FILE_SHARE_DELETE
        creation = _creation_disposition(flags)
        handle = _create_file(
            os.fspath(path), access, sharing, None, creation, _FILE_ATTRIBUTE_NORMAL, None
        )
        if handle == _INVALID_HANDLE_VALUE:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code).rstrip("."), path, code)
        return msvcrt.open_osfhandle(handle, (flags & os.O_APPEND) | os.O_NOINHERIT)

    def try_lock(file: IO[bytes], default: bool = True) -> bool:
        """Return whether the lock was acquired, or `default` if the file system has no locks."""
        os.lseek(file.fileno(), _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        except OSError:
            return default
        finally:
            os.lseek(file.fileno(), 0, os.SEEK_SET)
        return True

    def replace(source: str, destination: str) -> None:
        """Replace `destination`, first moving it aside if it is open or mapped."""
        try:
            os.replace(source, destination)
        except PermissionError:
            # With this name, a later run clears the file away if it cannot be removed now.
            aside = f"{source}.part"
            os.rename(destination, aside)
            try:
                os.rename(source, destination)
            except BaseException:
                os.rename(aside, destination)
                raise
            with contextlib.suppress(OSError):
                os.unlink(aside)

    def sync_folder(path: str) -> None:
        """Do nothing, as Windows cannot flush a folder."""

    def check_replaceable(path: str) -> None:
        """Raise if another program has `path` open, which on Windows usually locks it."""
        with contextlib.suppress(FileNotFoundError):
            os.rename(path, path)

    def widen_pipe(file: IO[bytes], size: int) -> None:
        """Do nothing, as only Linux can resize a pipe."""

else:
    import fcntl

    def opener(path: str, flags: int) -> int:
        """Open a file as `open` would."""
        return os.open(path, flags, 0o666)

    def try_lock(file: IO[bytes], default: bool = True) -> bool:
        """Return whether the lock was acquired, or `default` if the file system has no locks."""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:
            return default
        return True

    replace = os.replace

    def sync_folder(path: str) -> None:
        """Make a renaming in the folder outlast a power cut, if its file system can."""
        with contextlib.suppress(OSError):
            folder = os.open(path, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def check_replaceable(path: str) -> None:
        """Do nothing, as a file can be replaced here even while it is open."""

    def widen_pipe(file: IO[bytes], size: int) -> None:
        """Give `file` a buffer of `size` bytes, if it is a pipe and the system is Linux."""
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, size)


def path_of(file: IO[bytes]) -> str:
    """Return a path by which a library can open `file`. On Linux, it need have no name."""
    return f"/dev/fd/{file.fileno()}" if REOPENS_DESCRIPTORS else os.path.abspath(file.name)
