import pytest

import blindsum
from commands import in_memory


@pytest.mark.parametrize(
    ("method", "remedy"),
    [
        ("def shares(self, step, shares)", "`async def shares`"),
        ("async def messages(self, step, outgoing)", "`def messages`"),
        ("async def share(self, step, shares)", 'Did you mean "shares"'),
    ],
)
def test_a_miswritten_hook_is_refused_with_its_remedy(tmp_path, method, remedy):
    code = f"import blindsum\nclass Mine(blindsum.Strategy):\n    {method}: pass"
    (file := tmp_path / "mine.py").write_text(code)
    refused = in_memory("cheater", "--set", f"adversary.strategy={file}:Mine")
    assert refused.status == 2
    assert remedy in refused.err


@pytest.mark.parametrize(
    "hook", ["input", "noise", "parcels", "accuse", "shares", "messages", "products"]
)
def test_a_hook_that_forgets_to_return_is_named(hook):
    async def later(*_):
        pass

    forgetful = {hook: later if hook == "shares" else lambda *_: None}
    keys = {
        "adversary.strategy": type("Mine", (blindsum.Strategy,), forgetful),
        "adversary.effort": 0,
    }
    if hook == "noise":
        keys |= {"protocol.name": "shamir", "release.mode": "distributed", "release.epsilon": 1}
    if hook == "products":
        keys |= {"release.mode": "joint", "release.epsilon": 1}
    with pytest.raises(blindsum.InputError, match=rf"strategy Mine: {hook}\(\) returned nothing"):
        blindsum.run("cheater", broker="memory", overrides=keys)
