"""Primo's second example: the same family, with one calibration of a clique tree for everyone."""

from cystic_fibrosis_joint import locus, seen, smiths

tree = smiths.network(locus, model="genotype").clique_tree()
posterior = tree.calibrate(seen)
print(f"The tree has {len(tree.cliques)} cliques, with {tree.size:,} entries in all.")
for person in smiths.people:
    print(f"{person}'s risk is {posterior[f'{person}_phenotype']['affected']:.4f}.")
