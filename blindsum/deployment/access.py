"""How a real role gets in at its brokers."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from parties.session.keyfile import KIND
from parties.table import read_text
from parties.transport.address import PASSWORD_VARIABLE, Address
from protocol.core.errors import InputError


@dataclass(frozen=True)
class Access:
    urls: list[str]
    ca: Path | None
    certificate: Path | None
    certificate_key: Path | None
    user: str | None
    password_file: Path | None

    def addresses(self) -> list[Address]:
        try:
            parsed = [address for urls in self.urls for address in Address.parse_all(urls)]
        except InputError:
            raise InputError(
                "--broker: give a URL like mqtts://host:8883 or mqtt://host:1883."
            ) from None
        return [self._completed(address) for address in parsed]

    def _completed(self, address: Address) -> Address:
        if address.password:
            raise InputError(
                f"--broker: other users of this machine can read a command line. Put the password "
                f"in {PASSWORD_VARIABLE} or --password-file."
            )
        if not address.tls and (self.ca or self.certificate):
            raise InputError(f"--broker: {address} has no use for certificates. Write mqtts://.")
        if self.certificate_key and not self.certificate:
            raise InputError("--cert-key: give its certificate too, with --cert.")
        username, password = self.user or address.username, os.environ.get(PASSWORD_VARIABLE)
        if self.password_file is not None:
            password = _password_in(self.password_file)
            if not username:
                raise InputError("--password-file: a password needs a user name. Add --user.")
        address = replace(
            address,
            username=username,
            password=password if username else None,
            ca=self.ca,
            certificate=self.certificate,
            certificate_key=self.certificate_key,
        )
        # Bad files are then refused before anything else is done.
        address.tls_context()
        return address


def _password_in(path: Path) -> str:
    """It goes to the broker, so a slip such as naming a key's file must be caught here."""
    lines = [line for line in read_text(path).split("\n") if line.strip()]
    if len(lines) != 1 or KIND in lines[0]:
        raise InputError(f"--password-file {path}: it must hold the password alone, on one line.")
    return lines[0]
