"""How a real role gets in at its brokers."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from parties.address import PASSWORD_VARIABLE, Address
from parties.table import read_text
from protocol.errors import InputError


@dataclass(frozen=True)
class Access:
    urls: list[str]
    ca: Path | None
    certificate: Path | None
    certificate_key: Path | None
    user: str | None
    password_file: Path | None

    def addresses(self) -> list[Address]:
        if not all("://" in urls for urls in self.urls):
            raise InputError("--broker: give a URL like mqtts://host:8883 or mqtt://host:1883.")
        return [self._completed(it) for urls in self.urls for it in Address.parse_all(urls)]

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
            password = read_text(self.password_file).rstrip("\r\n")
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
