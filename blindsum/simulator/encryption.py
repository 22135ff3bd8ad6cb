"""Reads the keys, ciphertexts and decryption shares of a sum under `fhe` from a run's messages."""

from typing import Any

import numpy as np

from blindsum.simulator.roles import RunRecord
from parties.workloads.study import Study
from protocol.core.field import P
from protocol.core.messages import as_bytes
from protocol.schemes.fhe import ring
from protocol.schemes.fhe.bounds import PRIMES, Q


class Encryption:
    """Of the first `size` cells. They lie in the first block, which the first party evaluates."""

    def __init__(self, study: Study, run_record: RunRecord, size: int) -> None:
        self._names, self._size = study.params.names, size
        self._sent = [run_record.reports[me].sent for me in range(study.params.n)]
        self._key_shares, self._key = self._first("key shares"), self._first("joint key")
        self._ciphertexts, self._shares = map(self._leading, ("input", "decryption shares"))

    def of(self, cell: int) -> dict[str, Any]:
        c0 = sum(it[cell] for it in self._ciphertexts.values())
        return {
            "evaluator": self._names[0],
            "key_shares": {name: int(it[0]) for name, it in self._key_shares.items()},
            "key": int(self._key[self._names[0]][0]),
            "ciphertexts": {name: _scaled(it[cell]) for name, it in self._ciphertexts.items()},
            "evaluated": _scaled(c0),
            "decryption_shares": {name: _scaled(it[cell]) for name, it in self._shares.items()},
            "decrypted": _scaled(c0 + sum(it[cell] for it in self._shares.values())),
        }

    def _first(self, step: str) -> dict[str, ring.Polynomials]:
        """Return what each party sent the first at this step. The run ended well, so it has its form."""
        return {
            name: np.frombuffer(as_bytes(it.message[0]), "<u8")
            for name, sent in zip(self._names, self._sent, strict=True)
            for it in reversed(sent)
            if (it.step, it.recipient) == (step, 0) and it.message
        }

    def _leading(self, step: str) -> dict[str, ring.Wide]:
        rows = {name: it.reshape(len(PRIMES), -1) for name, it in self._first(step).items()}
        return {name: ring.integers(it[:, : self._size]) for name, it in rows.items()}


def _scaled(coefficient: int) -> str:
    """Divide by Q/p, to two decimals."""
    whole, hundredths = divmod((coefficient % Q * P * 100 + Q // 2) // Q, 100)
    return f"{whole}.{hundredths:02}"
