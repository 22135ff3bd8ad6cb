"""A deliberately broken transport, to show that the tests of secrecy can fail."""

from parties.transport.sealing import Seal


def without_sealing(job, parent):
    """Do a child's job with every frame in the clear."""
    Seal.close = Seal.open = lambda self, frame: frame
    job(parent)
