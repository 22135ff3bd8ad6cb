"""Threshold homomorphic encryption: semi-honest security against all but one party, with products."""

from importlib import import_module
from typing import ClassVar

from protocol.core.errors import InputError
from protocol.core.parameters import Parameters
from protocol.schemes.additive import AdditiveScheme
from protocol.schemes.fhe.bounds import MOST_PARTIES
from protocol.schemes.fhe.engine import ThresholdBfv
from protocol.schemes.scheme import LEARNS_NOTHING, Needs, Scheme, Security


class FheScheme(Scheme):
    name, engine = "fhe", ThresholdBfv
    security = Security.SEMI_HONEST
    sharing, encrypts = "additive", True
    dealt_after = "decryption shares"
    most_parties = MOST_PARTIES
    steps: ClassVar = {
        "key shares": "Each party makes a secret key, and sends the first its share of the public key.",
        "product key shares": (
            "Each party sends the first its share of the relinearisation key, which products need."
        ),
        "joint key": "The first party adds the shares up, and gives everyone the sum. It is no secret.",
        "shapes": "Each party with an input says what shape it has.",
        "input": "Each party with an input encrypts it under the joint key, for an evaluator.",
        "sum": "The evaluator adds the ciphertexts, and sends all the half that decryption needs.",
        "operands": "Each party encrypts its shares of the factors, and of random ones for later.",
        "product": "The evaluator multiplies ciphertexts, and sends all the half that decryption needs.",
        "decryption shares": (
            "Each party sends the evaluator a smudged decryption share under a mask. The result is "
            "then in additive shares."
        ),
        "masked": "The parties open values under random masks, for a product or a comparison.",
        "squares": "The parties open the squares of random values, whose signs stay secret as bits.",
        "order": "The parties open the order of shuffled values, which shows only the shuffle.",
        **{step: AdditiveScheme.steps[step] for step in ("open", "slices", "finish")},
    }

    def check_installed(self) -> None:
        try:
            import_module("seal")
        except ImportError:
            raise InputError(
                "protocol.name: fhe needs Microsoft SEAL, which is not installed. In blindsum's "
                'folder, run `pip install ".[fhe]"`, `uv tool install ".[fhe]"` or '
                "`uv sync --extra fhe`, whichever way you installed it. It has wheels for "
                "Python 3.11 to 3.14 on x86-64 Linux, x86-64 Windows and Apple silicon. Elsewhere, "
                'use "additive" for sums, or "shamir" with a third party for products.'
            ) from None

    def usual_threshold(self, n: int) -> int:
        return n - 1

    def guarantee(self, params: Parameters, needs: Needs) -> str:
        coalition = "that lacks a member" if params.contributors else "that lacks a party"
        return (
            f"If all follow the protocol, no coalition {coalition} {LEARNS_NOTHING}, unless it can "
            "break lattice encryption. A party that stops aborts the run. A party that lies can change "
            "the result unnoticed, and can steal the others' keys and so their inputs."
        )

    def party_sees(self, params: Parameters) -> str:
        return "public keys, ciphertexts, smudged decryption shares and random shares"

    def curator_sees(self) -> str:
        return (
            "each party's share of the totals, and so the exact totals; no single input beyond what "
            "those imply"
        )
