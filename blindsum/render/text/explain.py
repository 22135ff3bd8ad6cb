"""The numbers of a run, set out so that a student can check them by hand."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.render.text.terminal import Terminal
from parties.workloads.study import Study
from protocol.core.field import HALF, P
from protocol.schemes.fhe.bounds import PRIMES, N, Q

_MASKS = (
    "Party i holds S_i, sends each other party j a random mask R_ij (as a seed), and then reveals "
    "only X_i = S_i − Σ_j R_ij + Σ_j R_ji. Every mask is added once and subtracted once, so the X_i "
    "add up to the total."
)
_SHARES = (
    "Party i picks a random polynomial f_i of degree {t} with f_i(0) = S_i, and gives the j-th party "
    "f_i(j). Each party adds up the included shares in its column, and reveals only that sum, F(j). "
    "The sums lie on F = Σ f_i, so F(0) is the total."
)
_KEYS = (
    "A polynomial has {N:,} coefficients modulo Q, a number of {bits} bits. Each party i makes a small "
    "secret polynomial s_i. For a public random a and a small error e_i, it sends b_i = −a·s_i + e_i. "
    "The public key is a with b = Σ b_i. Its secret key, s = Σ s_i, is never put together. Here is the "
    "start of each key as it was sent, modulo the first prime of Q, {prime}."
)
_CIPHERTEXTS = (
    "Party i encrypts S_i as a pair of polynomials, with c0_i + c1_i·s = Δ·S_i + noise and Δ = Q/p. "
    "The evaluator, {evaluator}, adds the pairs up with no key, and sends everyone c1. Each party "
    "answers with a decryption share h_i = c1·s_i + Δ·M_i + smudging, for a random mask M_i. Then "
    "c0 + Σ h_i is Δ times the total plus every mask, and rounding takes the noise off. The evaluator "
    "keeps that, and each party subtracts its own mask. This leaves it a share X_i of the total, "
    "which it reveals. Below, c0_i and h_i are one coefficient each, divided by Δ."
)


def show_explanation(out: Terminal, cells: Sequence[Mapping[str, Any]], study: Study) -> None:
    out.heading("How this run went")
    modulus = f"p = 2^61 − 1 = {P}."
    if study.scheme.encrypts:
        out.paragraph(f"Values are modulo {modulus}")
        _show_keys(out, cells[0]["encrypted"])
        show = _show_ciphertexts
    elif study.scheme.sharing == "additive":
        out.paragraph(f"All arithmetic is modulo {modulus} {_MASKS}")
        show = _show_masks
    else:
        out.paragraph(
            f"All arithmetic is modulo {modulus} {_SHARES.format(t=study.params.threshold)}"
        )
        show = _show_shares
    if note := study.mode.explained:
        out.paragraph(note)
    for cell in cells:
        group = "".join(f", {name} = {label}" for name, label in cell["group"].items())
        unit = f", in steps of 10^-{cell['decimals']}" if cell["decimals"] else ""
        out.heading(f"{cell['query']}: the {cell['component']}{group}{unit}")
        show(out, cell)
    if study.plan.size > len(cells):
        out.line()
        out.line(f"These are {len(cells)} of {study.plan.size:,} totals.")


def _show_masks(out: Terminal, cell: Mapping[str, Any]) -> None:
    names = list(cell["inputs"])
    out.table(
        ["i", "S_i", *(f"R_i,{name}" for name in names), "X_i"],
        (
            [
                *(name, str(cell["inputs"][name])),
                *(str(cell["sent"][name].get(to, "")) for to in names),
                str(cell["opened"].get(name, "")),
            ]
            for name in names
        ),
        labels=1,
    )
    _show_sums(out, cell)


def _show_keys(out: Terminal, encrypted: Mapping[str, Any]) -> None:
    out.paragraph(_KEYS.format(N=N, bits=Q.bit_length(), prime=PRIMES[0]))
    rows = [[f"b_i from {name}", str(start)] for name, start in encrypted["key_shares"].items()]
    out.table(["key", "first value"], [*rows, ["b, their sum", str(encrypted["key"])]], labels=1)
    out.line()
    out.paragraph(_CIPHERTEXTS.format(evaluator=encrypted["evaluator"]))


def _show_ciphertexts(out: Terminal, cell: Mapping[str, Any]) -> None:
    it = cell["encrypted"]
    columns = cell["inputs"], it["ciphertexts"], it["decryption_shares"], cell["opened"]
    rows = [[name, *(str(of.get(name, "")) for of in columns)] for name in cell["inputs"]]
    out.table(["i", "S_i", "ciphertext c0_i", "decryption share h_i", "X_i"], rows, labels=1)
    out.line(f" evaluated: c0 = Σ c0_i = {it['evaluated']}, modulo p")
    out.line(f" decrypted: c0 + Σ h_i = {it['decrypted']}, modulo p")
    _show_sums(out, cell)


def _show_sums(out: Terminal, cell: Mapping[str, Any]) -> None:
    plain = sum(cell["opened"].values())
    out.line(f" Σ X_i = {plain} = {(plain + HALF) // P} × p + {cell['total']}")
    out.line(f" Σ S_i = {sum(cell['inputs'].values())}")


def _show_shares(out: Terminal, cell: Mapping[str, Any]) -> None:
    names = list(cell["inputs"])
    rows = [
        [name, str(cell["inputs"][name]), *(str(cell["sent"][name].get(to, "")) for to in names)]
        for name in names
    ]
    rows.append(["F", str(cell["total"]), *(str(cell["opened"].get(name, "")) for name in names)])
    out.table(
        ["i", "S_i", *(f"f_i({j}), to {to}" for j, to in enumerate(names, 1))], rows, labels=1
    )
