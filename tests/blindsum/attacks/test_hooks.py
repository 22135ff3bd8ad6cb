import pytest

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
