"""Pictures of distributions, conditionals, networks and clique trees, and HTML for notebooks.

Importing this loads neither Matplotlib nor Graphviz: each is loaded by the first picture to use it.
"""

from ._cliques import plot_clique_tree
from ._conditionals import plot_conditional
from ._curves import span
from ._diagram import Card, Diagram, diagram_of
from ._distributions import plot_categorical, plot_density, plot_joint_density
from ._files import save
from ._layout import require_drawable
from ._network import plot_network
from ._notebook import network_html, posterior_html

__all__ = [
    "Card",
    "Diagram",
    "diagram_of",
    "network_html",
    "plot_categorical",
    "plot_clique_tree",
    "plot_conditional",
    "plot_density",
    "plot_joint_density",
    "plot_network",
    "posterior_html",
    "require_drawable",
    "save",
    "span",
]
