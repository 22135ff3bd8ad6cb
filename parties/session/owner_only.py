"""Files that no other user can open: by their mode, or on Windows by their access list."""

import os
import re
import stat
import sys
from pathlib import Path

# The system and its administrators, who like root can open anything, and the file's owner.
_TRUSTED = {"SY", "BA", "OW"}


def trustees(access_list: str) -> set[str]:
    """Return all whom a Windows access list, in SDDL, lets in. With no list, that is the world."""
    if not access_list.startswith("D:") or "NO_ACCESS_CONTROL" in access_list:
        return {"WD"}
    entries = re.findall(r"\((\w+);(?:[^;]*;){4}([^;)]*)", access_list)
    return {trustee for kind, trustee in entries if not kind.endswith("D")}


if sys.platform != "win32":
    REMEDY = "Run chmod 600 on it, on a disk that keeps modes"

    def create(path: Path) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)

    def others_can_open(path: Path) -> bool:
        return bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))

else:
    import ctypes
    import msvcrt
    from collections.abc import Iterator
    from contextlib import contextmanager
    from ctypes import byref, c_void_p, wintypes

    REMEDY = "Keep it on an NTFS disk, and under Properties, Security, let in only yourself"

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _security = ctypes.WinDLL("advapi32", use_last_error=True)
    _kernel.CreateFileW.restype = _kernel.GetCurrentProcess.restype = wintypes.HANDLE
    _SDDL_REVISION, _DACL, _TOKEN_QUERY, _TOKEN_USER = 1, 4, 8, 1
    _GENERIC_WRITE, _CREATE_NEW = 0x40000000, 1

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (("size", wintypes.DWORD), ("descriptor", c_void_p), ("inherit", wintypes.BOOL))

    def create(path: Path) -> int:
        with _only_me() as descriptor:
            attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
            handle = _kernel.CreateFileW(
                str(path), _GENERIC_WRITE, 0, byref(attributes), _CREATE_NEW, 0, None
            )
            _check(handle != wintypes.HANDLE(-1).value)
        return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)

    def others_can_open(path: Path) -> bool:
        with _only_me() as ours, _allocated() as its:
            name, file_object, unwanted = str(path.resolve()), 1, [None] * 4
            if error := _security.GetNamedSecurityInfoW(
                name, file_object, _DACL, *unwanted, byref(its)
            ):
                raise ctypes.WinError(error)
            # Windows abbreviates some users, so it spells both lists.
            return bool(trustees(_as_text(its)) - trustees(_as_text(ours)) - _TRUSTED)

    @contextmanager
    def _only_me() -> Iterator[c_void_p]:
        with _allocated() as descriptor:
            # P: nothing is inherited from the folder. FA: full access.
            _check(
                _security.ConvertStringSecurityDescriptorToSecurityDescriptorW(
                    f"D:P(A;;FA;;;{_my_sid()})", _SDDL_REVISION, byref(descriptor), None
                )
            )
            yield descriptor

    def _my_sid() -> str:
        process, token = wintypes.HANDLE(_kernel.GetCurrentProcess()), wintypes.HANDLE()
        _check(_security.OpenProcessToken(process, _TOKEN_QUERY, byref(token)))
        # A pointer to the SID comes first, and the SID itself takes at most 68 bytes.
        user, size = (c_void_p * 32)(), wintypes.DWORD()
        try:
            _check(
                _security.GetTokenInformation(
                    token, _TOKEN_USER, user, ctypes.sizeof(user), byref(size)
                )
            )
        finally:
            _kernel.CloseHandle(token)
        with _allocated() as text:
            _check(_security.ConvertSidToStringSidW(c_void_p(user[0]), byref(text)))
            return ctypes.wstring_at(text)

    def _as_text(descriptor: c_void_p) -> str:
        with _allocated() as text:
            _check(
                _security.ConvertSecurityDescriptorToStringSecurityDescriptorW(
                    descriptor, _SDDL_REVISION, _DACL, byref(text), None
                )
            )
            return ctypes.wstring_at(text)

    @contextmanager
    def _allocated() -> Iterator[c_void_p]:
        pointer = c_void_p()
        try:
            yield pointer
        finally:
            _kernel.LocalFree(pointer)

    def _check(succeeded: int) -> None:
        if not succeeded:
            raise ctypes.WinError(ctypes.get_last_error())
