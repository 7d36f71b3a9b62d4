"""Primo's third example: three alleles, and a variable for the one from each parent."""

from cystic_fibrosis_joint import smiths

from knotwork.genetics import Locus

locus = Locus(
    {"F": 0.1, "f": 0.7, "n": 0.2},
    penetrance={"F/F": 0.8, "F/f": 0.6, "F/n": 0.1, "f/f": 0.5, "f/n": 0.05, "n/n": 0.01},
)
risks = smiths.risks(
    locus, affected={"Ira": True, "Eva": True}, genotypes={"Rene": ("F", "f")}, model="allele"
)
print(risks.to_frame().round(4))

# The network itself tells which parent an allele came from.
posterior = smiths.network(locus, model="allele").query(
    {"Ira_phenotype": "affected", "Eva_phenotype": "affected", "Rene_genotype": "F/f"}
)
print(posterior["Benito_paternal"], posterior["Benito_maternal"], sep="\n")
print(f"Benito's risk is {risks['Benito'].affected:.4f}.")
