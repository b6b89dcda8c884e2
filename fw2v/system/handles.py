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

    _READ, _WRITE, _SHARE_ALL, _NORMAL = 1 << 31, 1 << 30, 7, 0x80
    _CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
    _LOCKED_BYTE = 2**31 - 2  # nobody can read a locked byte, so it lies past most files' ends

    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = ctypes.c_ssize_t
    _create_file.argtypes = [
        *(wintypes.LPCWSTR, wintypes.DWORD, wintypes.DWORD, wintypes.LPVOID),
        *(wintypes.DWORD, wintypes.DWORD, wintypes.HANDLE),
    ]

    def opener(path: str, flags: int) -> int:
        """Open a file as `open` would, but leave it renamable and never truncate it."""
        access = _READ | _WRITE if flags & (os.O_WRONLY | os.O_RDWR) else _READ
        creation = _OPEN_ALWAYS if flags & os.O_CREAT else _OPEN_EXISTING
        creation = _CREATE_NEW if flags & os.O_EXCL else creation
        handle = _create_file(os.fspath(path), access, _SHARE_ALL, None, creation, _NORMAL, None)
        if handle == -1:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code).rstrip("."), path, code)
        return msvcrt.open_osfhandle(handle, flags & os.O_APPEND | os.O_NOINHERIT)

    def try_lock(file: IO[bytes], default: bool = True) -> bool:
        os.lseek(file.fileno(), _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError as error:
            return default and not isinstance(error, PermissionError)
        finally:
            os.lseek(file.fileno(), 0, os.SEEK_SET)
        return True

    def replace(source: str, destination: str) -> None:
        """Replace `destination`, first moving it aside if it is open or mapped."""
        try:
            os.replace(source, destination)
        except PermissionError:
            aside = f"{source}.part"  # so that it is cleared away later, if it cannot be now
            os.rename(destination, aside)
            try:
                os.rename(source, destination)
            except BaseException:
                os.rename(aside, destination)
                raise
            with contextlib.suppress(OSError):
                os.unlink(aside)

    def check_replaceable(path: str) -> None:
        """Raise if another program has `path` open, which on Windows usually locks it."""
        with contextlib.suppress(FileNotFoundError):
            os.rename(path, path)

    def widen_pipe(file: IO[bytes], size: int) -> None:
        pass

else:
    import fcntl

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags, 0o666)

    def try_lock(file: IO[bytes], default: bool = True) -> bool:
        """Return whether the lock was acquired, or `default` if the file system has no locks."""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return default and not isinstance(error, BlockingIOError)
        return True

    replace = os.replace

    def check_replaceable(path: str) -> None:
        pass

    def widen_pipe(file: IO[bytes], size: int) -> None:
        with contextlib.suppress(AttributeError, OSError):  # only for a pipe, on Linux
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, size)


def path_of(file: IO[bytes]) -> str:
    """Return a path by which a library can open `file`. On Linux, it need have no name."""
    return f"/dev/fd/{file.fileno()}" if REOPENS_DESCRIPTORS else os.path.abspath(file.name)
