"""Primo's first example: multiply every factor into one joint table, and sum out all but Benito.

The table has an entry for every genotype and phenotype of nine people: 6**9, about ten million.
"""

import knotwork as kw
from knotwork.genetics import Locus, Pedigree

smiths = Pedigree(
    {
        "James": ("Ira", "Robin"),
        "Eva": ("Ira", "Robin"),
        "Sandra": ("Aaron", "Eva"),
        "Jason": ("James", "Rene"),
        "Benito": ("James", "Rene"),
    }
)
locus = Locus({"F": 0.1, "f": 0.9}, penetrance={"F/F": 0.8, "F/f": 0.6, "f/f": 0.1})
seen = {"Ira_phenotype": "affected", "James_genotype": "F/f", "Rene_genotype": "F/F"}

if __name__ == "__main__":
    net = smiths.network(locus, model="genotype")
    joint = kw.product(kw.Factor(c.variables, c.table) for c in net.conditionals.values())
    benito = joint.reduce(seen).marginal("Benito_phenotype").normalize()
    print(f"The joint table has {joint.values.size:,} entries.")
    print(f"Benito's risk is {benito[{'Benito_phenotype': 'affected'}]:.4f}.")
