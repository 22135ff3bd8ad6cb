"""The release modes, by the names that scenarios use."""

from release.modes.curator import CURATED
from release.modes.distributed import DISTRIBUTED
from release.modes.exact import EXACT
from release.modes.joint import JOINT
from release.modes.local import LOCAL
from release.modes.mode import Mode

MODES: dict[str, Mode] = {it.name: it for it in (EXACT, CURATED, DISTRIBUTED, JOINT, LOCAL)}
