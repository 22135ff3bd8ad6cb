"""The names of the registered schemes, by what they claim."""

from protocol.schemes import SCHEMES

EVERY_SCHEME = list(SCHEMES)
MULTIPLYING = [name for name, scheme in SCHEMES.items() if scheme.engine.multiplies]
OUTLASTING = [name for name, scheme in SCHEMES.items() if scheme.survives_dropouts]
