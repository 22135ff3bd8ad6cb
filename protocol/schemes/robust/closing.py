"""The last agreement of a robust run, after which all honest parties blame the same cheaters."""

from collections.abc import Mapping
from contextlib import suppress

from protocol.broadcast.evidence import (
    contradiction_evidence,
    finding_evidence,
    sign_finding,
    signed_finding,
    verdict,
)
from protocol.core.messages import Malformed, as_strings, pack, unpack
from protocol.schemes.robust.verifiable import VerifiableSharing


async def agree_on_blame(engine: VerifiableSharing, seen: Mapping[int, bytes]) -> dict[int, bytes]:
    """Pool each member's own evidence and its signatures on the findings. Keep what is proven."""
    keys, agreement, n, t = engine.keys, engine.agreement, engine.params.n, engine.t
    findings = sorted(engine.findings.items())
    ours = {party: contradiction_evidence(*two) for party, two in agreement.contradictions.items()}
    signed = pack(*(sign_finding(keys, *finding) for finding in findings))
    bodies = await agreement.agree("finish", pack(signed, *{**ours, **seen}.values()))

    witnesses: dict[int, dict[int, bytes]] = {culprit: {} for culprit, _ in findings}
    offered: list[bytes] = []
    for member, body in bodies.items():
        with suppress(Malformed):
            signed, *evidence = as_strings(unpack(body) or (b"",))
            offered += evidence[:n]
            signatures = as_strings(unpack(signed), len(findings))
            for (culprit, finding), signature in zip(findings, signatures, strict=True):
                if signed_finding(keys, member, signature, culprit, finding):
                    witnesses[culprit][member] = signature
    attested = [
        finding_evidence(finding, agreement.first_words[culprit], witnesses[culprit])
        for culprit, finding in findings
    ]

    blamed: dict[int, bytes] = {}
    for proof in attested + offered:
        if (convicted := verdict(keys, n, t, proof, len(engine.params.contributors))) is not None:
            blamed.setdefault(convicted[0], proof)
    return dict(sorted(blamed.items()))
