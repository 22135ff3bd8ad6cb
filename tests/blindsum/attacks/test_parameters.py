import pytest

from engines import TIMEOUT, parameters_for
from protocol.schemes import SCHEMES
from schemes import EVERY_SCHEME
from trials import params_of


@pytest.mark.parametrize("t", [1, 2])
@pytest.mark.parametrize("protocol", EVERY_SCHEME)
def test_the_conformance_suite_has_the_quorum_and_liars_of_a_real_study(protocol, t):
    ours = parameters_for(SCHEMES[protocol], 10, 3, t=t)
    assert ours == params_of(protocol, 10, 3, threshold=t, timeout=TIMEOUT)
