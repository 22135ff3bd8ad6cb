"""What each step of the built-in protocols is for."""

from parties.study import ENGINES

_IN_ROUNDS = {
    "budget first": "The first party says whether its ledger allows the run. The rest just say yes.",
    "budget": "The other parties say whether their ledgers allow the run.",
    "input": "Each party with an input deals every other a share of it. Some go as seeds.",
    "random": "Each party deals shares of random values, to be mixed into ones that no one knows.",
    "multiply": "Each party deals shares of the product of its own two shares.",
    "holdings": "Each party signs the list of dealers whose shares it holds.",
    "headers": "Each dealer signs its commitments to the shares that it dealt.",
    "complaints": "Each party names the dealers, if any, whose shares it lacks or found bad.",
    "answers": "A dealer that was complained of publishes those shares again, sealed.",
    "disclosures": "A party whose shares are still bad gives up their key, so that all can judge.",
    "echo": "Each party signs what it has just heard, to show that all heard the same.",
    "settled": "All signed the same, and each passes those signatures on. No one waits for this.",
    "relay": "Not all signed the same, so each party passes on the signed views that are new to it.",
    "vote": "Each party signs the outcome of those views, and goes on only if a quorum signs it.",
    "coin": "The parties open a shared random value, which picks the weights of a check.",
    "masked": "The parties open values under random masks, for a check or a product.",
    "squares": "The parties open the squares of random values, whose signs stay secret as bits.",
    "verdicts": "The parties open one value for each dealer, which is zero if its claims hold.",
    "contributions": "Each member lists the contributions that it holds.",
    "passed on": "The members pass on the masked contributions that some of them lack.",
    "open": "Each party gives its share of a value to those who may learn that value.",
    "slices": "Each party that added up a slice of a long total passes that slice on.",
    "handed over": "Each party tells the others that its share has gone to the curator.",
    "cross-check": "The parties compare the curator's signatures, to see that all got one result.",
    "sign": "The parties swap their signatures on the result, so that anyone can check it.",
    "finish": "Each party tells the others that it has reached the end.",
}
_OUTSIDE_ROUNDS = {
    "ask": "Each contributor asks the members for a mask.",
    "mask": "Each member sends each contributor a share of that contributor's mask.",
    "input": "Each contributor sends the members its input less its mask.",
    "receipt": "Each member signs a receipt for each contribution.",
    "closing": "Each member says that it is ready to take no more contributions.",
    "total": "Each party sends its share of the totals to the curator alone.",
    "release": "The curator sends the parties its signed result.",
    "leaving": "A role tells others not to wait for it.",
    "progress": "A party tells those who wait for it that it is still at work.",
}
_BY_PROTOCOL = {
    ("additive", "input"): "Each party with an input sends every other the seed of a random mask.",
    ("robust", "multiply"): "Each party deals shares of random a and b, and of their product.",
    ("robust", "finish"): "The parties pool their evidence of cheating, so that all blame alike.",
}


def meaning(protocol: str, step: str, in_rounds: bool) -> str:
    """A user's own protocol names its own steps, and they have no meaning here."""
    if not in_rounds:
        return _OUTSIDE_ROUNDS.get(step, "")
    return _BY_PROTOCOL.get((protocol, step), _IN_ROUNDS.get(step, "")) * (protocol in ENGINES)
