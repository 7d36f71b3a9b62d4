"""Risks against published cases, closed forms and enumeration."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import knotwork as kw
from knotwork.genetics import Locus, Pedigree
from tests.genetics.brute_force import enumerate_family

MODELS = ["genotype", "allele"]
TRIO = {"child": ("father", "mother")}
RECESSIVE = Locus.recessive(0.02)


@pytest.mark.parametrize("model", MODELS)
def test_reference_cases(shared, model):
    cases = json.loads((shared / "reference/pedigrees.json").read_text())["cases"]
    assert len(cases) >= 9
    for name, case in cases.items():
        options = {key: case[key] for key in ("x_linked", "mutation") if key in case}
        locus = Locus(case["frequencies"], case["penetrance"], **options)
        family = Pedigree(case["parents"], case.get("sex"), case.get("twins", []))
        risks = family.risks(locus, case.get("affected"), case.get("genotypes"), model=model)
        assert risks.log_evidence == pytest.approx(case["answer"]["log_evidence"], abs=1e-9), name
        for person, expected in case["answer"]["risks"].items():
            found = {"/".join(genotype): p for genotype, p in risks[person].genotype.items()}
            assert found == pytest.approx(expected["genotype"], abs=1e-9), name
            assert risks[person].affected == pytest.approx(expected["affected"], abs=1e-9), name


def random_family(random, size):
    """Anyone may have a child with anyone earlier, so most of these are inbred."""
    parents, sex, twin_of = {}, {}, {}
    for person in (f"p{index}" for index in range(size)):
        sex[person] = ["male", "female"][len(parents) if len(parents) < 2 else random.integers(2)]
        if len(parents) > 2 and not twin_of and random.random() < 0.2:
            twin = twin_of[person] = list(parents)[-1]
            parents[person], sex[person] = parents[twin], sex[twin]
            continue
        choices = [[p for p in parents if sex[p] == one] for one in ("male", "female")]
        parents[person] = tuple(
            some[random.integers(len(some))] if all(choices) and random.random() < 0.85 else None
            for some in choices
        )
    return parents, sex, twin_of


@given(seed=st.integers(0, 2**32 - 1), x_linked=st.booleans(), count=st.integers(2, 3))
def test_random_inbred_families_against_enumeration(seed, x_linked, count):
    random = np.random.default_rng(seed)
    parents, sex, twin_of = random_family(random, 7 if count == 2 else 5)
    alleles = "abc"[:count]
    pairs = list(itertools.combinations_with_replacement(alleles, 2))
    singles = [(allele,) for allele in alleles if x_linked]
    males = {person for person in parents if x_linked and sex[person] == "male"}
    frequencies = dict(zip(alleles, random.dirichlet(np.ones(count)).tolist(), strict=True))
    usual, old, test, means = ({g: random.random() for g in pairs + singles} for _ in range(4))
    mutation = {"a": {"b": 0.03}, "b": {"a": 0.2}} if random.random() < 0.5 else None

    def some(value):
        return {person: value(person) for person in parents if random.random() < 0.3}

    def choices(person):
        return singles if person in males else pairs

    affected, results = (some(lambda _: random.random() < 0.5) for _ in range(2))
    classes, levels = some(lambda _: "old"), some(lambda _: random.normal())
    calls = some(lambda person: choices(person)[random.integers(len(choices(person)))])

    def penetrance(person, genotype):
        return (old if person in classes else usual)[genotype]

    def weigh(person, genotype):
        weight = 1.0
        for seen, chance in (affected, penetrance(person, genotype)), (results, test[genotype]):
            if person in seen:
                weight *= chance if seen[person] else 1 - chance
        if person in calls:
            weight *= 0.9 if calls[person] == genotype else 0.1 / (len(choices(person)) - 1)
        if person in levels:
            weight *= math.exp(-((levels[person] - means[genotype]) ** 2) / 2) / math.tau**0.5
        return weight

    total, expected = enumerate_family(parents, frequencies, weigh, males, mutation, twin_of)
    locus = Locus(
        frequencies,
        usual,
        x_linked=x_linked,
        mutation=mutation,
        liability={"old": old},
        genotyping_error=0.1,
        tests={"kit": test},
        measurements={"level": {genotype: stats.norm(mean) for genotype, mean in means.items()}},
    )
    family = Pedigree(dict(reversed(parents.items())), sex, list(twin_of.items()))
    for model in MODELS:
        risks = family.risks(
            locus,
            affected,
            calls,
            liability=classes,
            tests={"kit": results},
            measurements={"level": levels},
            model=model,
        )
        assert risks.log_evidence == pytest.approx(math.log(total), abs=1e-10)
        for person, posterior in expected.items():
            own = {genotype: posterior[genotype] for genotype in choices(person)}
            assert dict(risks[person].genotype) == pytest.approx(own, abs=1e-10)
            risk = sum(p * penetrance(person, genotype) for genotype, p in own.items())
            assert risks[person].affected == pytest.approx(float(affected.get(person, risk)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(6))
def test_the_network_gives_the_same_risks(model, seed):
    parents, sex, twin_of = random_family(np.random.default_rng(seed), 9)
    family = Pedigree(parents, sex, list(twin_of.items()))
    young = {"d/d": 0.01, "d/D": 0.2, "D/D": 0.3}
    locus = Locus.dominant(0.1, 0.8, 0.05, x_linked=seed % 2 == 0, liability={"young": young})
    risks = family.risks(locus, {"p8": True, "p3": False}, liability={"p5": "young"})
    net = family.network(locus, model, liability={"p5": "young"})
    posterior = net.query({"p8_phenotype": "affected", "p3_phenotype": "unaffected"})
    assert ("p0_maternal" in net.variables) == (model == "allele")
    assert posterior.log_evidence == pytest.approx(risks.log_evidence)
    for person, risk in risks.items():
        assert posterior[f"{person}_phenotype"]["affected"] == pytest.approx(risk.affected)
        found = posterior[f"{person}_genotype"].probabilities
        assert found == pytest.approx(list(risk.genotype.values()))


def test_children_of_an_unknown_father_are_half_siblings():
    family = Pedigree({"one": (None, "mother"), "two": (None, "mother")})
    risks = family.risks(RECESSIVE, {"one": True}, {"mother": "A/a"})
    assert risks["two"].affected == pytest.approx(0.02 / 2)


def test_a_long_line_does_not_underflow():
    family = Pedigree({f"c{i + 1}": (f"c{i}", f"m{i}") for i in range(1500)})
    genotypes = {person: "A/a" for person in family.people if person != "c1500"}
    risks = family.risks(RECESSIVE, genotypes=genotypes)
    assert risks["c1500"].affected == pytest.approx(0.25)
    assert risks.log_evidence == pytest.approx(1501 * math.log(0.0392) + 1499 * math.log(0.5))


def test_many_alleles():
    alleles = [str(number) for number in range(20)]
    penetrance = {p: float("0" in p) for p in itertools.combinations_with_replacement(alleles, 2)}
    locus = Locus(dict.fromkeys(alleles, 0.05), penetrance)
    risks = Pedigree(TRIO).risks(locus, genotypes={"father": (0, 7)})
    assert risks["child"].affected == pytest.approx(0.5 + 0.5 * 0.05)


def test_a_measurement_may_be_a_conditional():
    genotype = kw.Discrete("genotype", ["aa", "AA", "Aa"])
    level = kw.Continuous("level", (0, 1))
    table = [[0.0, 1.0], [1.0, 0.0], [0.5, 0.5]]  # The densities 2x, 2 - 2x and 1.
    fitted = kw.Conditional(level, [genotype], table, {"level": kw.Basis([0, 1], order=2)})
    locus = Locus.recessive(0.5, measurements={"level": fitted})
    risks = Pedigree({"one": None}).risks(locus, measurements={"level": {"one": 0.9}})
    assert list(risks["one"].genotype.values()) == pytest.approx([0.05, 0.5, 0.45])


def test_results_as_values():
    family = Pedigree(TRIO, sex={"child": "M"})
    risks = family.risks(Locus.recessive(0.1, x_linked=True), genotypes={"mother": "aA"})
    assert risks["child"].genotype[("a",)] == risks["child"].genotype["a/Y"] == pytest.approx(0.5)
    assert risks["mother"].genotype["a", "A"] == pytest.approx(1)
    assert ("A", "a") not in risks["child"].genotype
    with pytest.raises(kw.KnotworkError, match="Did you mean 'child'"):
        risks["Child"]
    frame = pickle.loads(pickle.dumps(risks)).to_frame()
    assert frame.columns.tolist() == ["affected", "A/A", "A/a", "a/a", "A", "a"]
    assert frame.loc["father"].tolist() == pytest.approx([0.1, 0, 0, 0, 0.9, 0.1])
    assert pickle.loads(pickle.dumps(family)).sex == family.sex


def test_a_mendelian_error_names_only_the_people_involved():
    family = Pedigree({**TRIO, "father": ("grandad", "granny"), "sister": ("father", "mother")})
    genotypes = {"mother": "A/a", "grandad": "A/A", "sister": "A/a", "granny": "A/A"}
    with pytest.raises(kw.ImpossibleEvidenceError) as raised:
        family.risks(RECESSIVE, {"child": True}, genotypes)
    named = {person for person in family.people if repr(person) in str(raised.value)}
    assert named == {"child", "grandad", "granny"}
    assert family.risks(Locus.recessive(0.02, mutation=1e-6), {"child": True}, genotypes)


def test_a_mendelian_error_in_a_large_family_is_sought_among_ever_fewer_people(monkeypatch):
    family = Pedigree({f"son{n + 1}": (f"son{n}", f"wife{n}") for n in range(256)})
    genotypes = dict.fromkeys(family.people, "A/a") | {"wife250": "A/A", "son251": "a/a"}
    sizes, query = [], kw.BayesianNetwork.query
    monkeypatch.setattr(
        kw.BayesianNetwork,
        "query",
        lambda net, seen, once: sizes.append(len(seen)) or query(net, seen, once=once),
    )
    with pytest.raises(kw.ImpossibleEvidenceError) as raised:
        family.risks(RECESSIVE, genotypes=genotypes)
    named = {person for person in family.people if repr(person) in str(raised.value)}
    assert named == {"wife250", "son251"}
    assert sum(sizes) < 4 * len(family)


def test_identical_twins_cannot_differ_in_genotype():
    family = Pedigree({**TRIO, "twin": ("father", "mother")}, twins=[("child", "twin")])
    with pytest.raises(kw.ImpossibleEvidenceError, match="'child' is A/A; 'twin' is A/a"):
        family.risks(RECESSIVE, genotypes={"child": "A/A", "father": "A/a", "twin": "A/a"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": ("b", "m"), "b": ("a", "n")},), "'a' is their own ancestor: 'a', a child of 'b'"),
        (({"a": ("a", "m")},), "'a' is their own ancestor"),
        (({"a": ("x", "m"), "b": ("f", "x")},), "'x' is both the father of 'a' and the mother of"),
        ((TRIO, {"father": "female"}), "'father' is female, but is the father of 'child'"),
        ((TRIO, {"Child": "male"}), "Did you mean 'child'"),
        ((TRIO, {"child": "mail"}), "must be male or female"),
        ((TRIO, None, [("father", "mother")]), "differ in sex"),
        ((TRIO, None, ["child", "father"]), "sets of two or more"),
        (({**TRIO, "b": ("x", "y")}, None, [("child", "b")]), "different parents"),
        (({"a": "bc"},), r"\(father, mother\)"),
        (({},), "mapping"),
    ],
)
def test_impossible_families(arguments, message):
    with pytest.raises(kw.KnotworkError, match=message):
        Pedigree(*arguments)


@pytest.mark.parametrize(
    ("locus", "arguments", "message"),
    [
        (RECESSIVE, {"affected": {"child": "no"}}, "True, False or None for 'child'"),
        (RECESSIVE, {"affected": {"kid": True}}, "'kid', who is not in the family"),
        (RECESSIVE, {"genotypes": {"child": "A/b"}}, "genotype of 'child'"),
        (RECESSIVE, {"genotypes": {"child": ("A",)}}, "genotype of 'child'"),
        (RECESSIVE, {"liability": {"child": "old"}}, "no classes"),
        (RECESSIVE, {"tests": {"kit": {"child": True}}}, "no test named 'kit'"),
        (RECESSIVE, {"model": "alleles"}, "model must be"),
        (RECESSIVE, {"affected": {"child": True}, "genotypes": {"child": "AA"}}, "'child' is aff"),
        (Locus.recessive(0.1, x_linked=True), {}, "sex of 'child'"),
    ],
)
def test_bad_observations(locus, arguments, message):
    with pytest.raises(kw.KnotworkError, match=message):
        Pedigree(TRIO).risks(locus, **arguments)


def test_a_male_cannot_be_heterozygous_on_the_x():
    with pytest.raises(kw.KnotworkError, match="'father' is male"):
        Pedigree(TRIO, {"child": "F"}).risks(
            Locus.recessive(0.1, x_linked=True), genotypes={"father": "A/a"}
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frequencies": {"A": 0.9, "a": 0.09}}, "sum to 1, not 0.99"),
        ({"frequencies": {"A": 1.5, "a": -0.5}}, "from 0 to 1"),
        ({"penetrance": {"A/A": 0, "a/a": 1}}, "lacks a value for 'A/a'"),
        ({"penetrance": {"A/A": 0, "A/a": 0, "a/A": 1, "a/a": 1}}, "two values for A/a"),
        ({"penetrance": {"A/A": 0, "A/a": math.nan, "a/a": 1}}, "from 0 to 1"),
        ({"mutation": {"A": {"b": 0.1}}}, "not 'A' into 'b'"),
        ({"mutation": 0.1}, "mutation must give"),
        ({"measurements": {"x": {"AA": 1, "Aa": 1, "aa": 1}}}, "needs a density for A/A"),
    ],
)
def test_bad_loci(changes, message):
    with pytest.raises(kw.KnotworkError, match=message):
        Locus(
            **{"frequencies": RECESSIVE.frequencies, "penetrance": RECESSIVE.penetrance} | changes
        )


def test_ids_that_differ_only_in_type_are_refused():
    with pytest.raises(kw.KnotworkError, match="1, '1' differ only in type"):
        Pedigree({1: None, 3: ("1", None)})


def test_codes_may_be_floats_as_in_a_column_with_gaps():
    locus = Locus.recessive(0.1, x_linked=True, liability={2: {"AA": 0, "Aa": 0, "aa": 0.5}})
    risks = Pedigree({"Al": None}, sex={"Al": 1.0}).risks(locus, liability={"Al": 2.0})
    assert risks["Al"].affected == pytest.approx(0.05)


def test_many_alleles_in_many_people_are_refused_at_once(monkeypatch):
    monkeypatch.setenv("KNOTWORK_MEMORY_LIMIT", "100MB")
    pairs = itertools.combinations_with_replacement(range(20), 2)
    locus = Locus(dict.fromkeys(range(20), 0.05), dict.fromkeys(pairs, 0.1))
    with pytest.raises(kw.TooLargeError, match="The allele model needs"):
        Pedigree(dict.fromkeys(range(1000))).risks(locus)
