"""The ways a run ends without a result."""


class InputError(ValueError):
    """Our own input is at fault. The message names the place and the remedy.

    It may quote private data, so it is shown to its owner and never sent to a peer.
    """


class Abort(Exception):
    """The protocol cannot go on. The message is public: peers are told it."""


class PeersLeft(Abort):
    """We stop only because others did, so their reason is the one to report."""


class InputMissed(Abort):
    """A party whose earlier input counts gave no later one. Every honest member knows that."""


class Disagreement(Abort):
    """The parties are not running the same step on the same shapes."""

    # A party that is at another step than ours, and its context.
    other: tuple[int, str]
