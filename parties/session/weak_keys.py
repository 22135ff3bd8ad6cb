"""The Ed25519 public keys that OpenSSL accepts, and under which a signature proves nothing."""

# The curve is −x² + y² = 1 + d x² y², modulo p. A key is y, and above it the sign of x.
_P = 2**255 - 19
_D = -121665 * pow(121666, -1, _P) % _P


def is_weak(signing_key: bytes) -> bool:
    """Anyone can sign for a point of small order, and with y ≥ p one point has two spellings."""
    y = int.from_bytes(signing_key, "little") % 2**255
    # Orders 1, 2 and 4 have y = 1, −1 and 0. Order 8 doubles to y = 0, which takes x² = −y².
    return y >= _P or y * (y**2 - 1) * (_D * y**4 + 2 * y**2 - 1) % _P == 0
