"""pyAgrum as a peer."""

import pyagrum as gum

gum.setNumberOfThreads(1)


def to_agrum(net):
    """The same discrete network, built through the API: the BIF reader keeps single precision."""
    peer = gum.BayesNet()
    for name, variable in net.variables.items():
        peer.add(gum.LabelizedVariable(name, name, [str(state) for state in variable.states]))
    for name, conditional in net.conditionals.items():
        # pyAgrum's first axis varies fastest, and is the child's.
        for parent in reversed(conditional.given):
            peer.addArc(parent.name, name)
        peer.cpt(name).fillWith(conditional.table.ravel().tolist())
    return peer
