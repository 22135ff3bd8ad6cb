"""The protocols, by the names that scenarios use."""

from collections.abc import Callable

from protocol.core.parameters import listed
from protocol.schemes.additive import AdditiveScheme
from protocol.schemes.fhe import FheScheme
from protocol.schemes.robust import RobustScheme
from protocol.schemes.scheme import Scheme, Security
from protocol.schemes.shamir import ShamirScheme

SCHEMES: dict[str, Scheme] = {
    it.name: it for it in (AdditiveScheme(), ShamirScheme(), RobustScheme(), FheScheme())
}


def schemes_that(fit: Callable[[Scheme], bool], form: str = '"{0.name}"') -> str:
    """List, for a remedy, the schemes that fit. One that claims no security is no remedy."""
    secure = (it for it in SCHEMES.values() if it.security is not Security.NONE)
    return listed(map(form.format, filter(fit, secure)), "or")
