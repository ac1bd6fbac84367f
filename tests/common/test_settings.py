"""Settings as people save and type them."""

import re

import pytest

from gridtool.common.documents import parse_yaml
from gridtool.common.errors import InputError
from gridtool.evolution import TheoryCard
from gridtool.fit import read_runcard
from gridtool.likelihood.catalogue import current_name
from gridtool.processes.lhc.card import GridCard

RUNCARD = """\
# Ajusté à Genève
description: Réplicas
replicas: 10
network: {activations: [tanh, sigmoid], exponents: {sng: {smallx: [1, 1.2], largex: [2, 3]}}}
training: {optimizer: RMSprop, learning_rate: 0.001, pseudodata: none, epochs: 1000}
data:
  maxTau: 0.1
  positivity: []
  rules: [{process_type: DIS_ALL, FNS: FONLL-C, rule: x > 0.1}]
  own:
  - name: mine
    table: mes données.csv
    uncertainties: {stat: uncorrelated}
    reaction: {observable: F2_charm, process: EM, target: iron}
"""
WORDS = (
    r"\b(tanh|sigmoid|RMSprop|none|DIS_ALL|FONLL-C|uncorrelated|F2_charm|EM|iron|TRN|POLE|Z|pbar|centre)\b"
)
CARDS = {
    "runcard": (read_runcard, RUNCARD),
    "theory": (
        TheoryCard.read,
        "PTO: 1\nModEv: TRN\nHQ: POLE\nFNS: FONLL-C\nMaxNfAs: 5\nmc: 1.4\nalphaqed: 0.001\n",
    ),
    "grid": (
        GridCard.read,
        "process: Z\nbeams: [p, pbar]\nscale: centre\nprecision: 0.001\nbins: {y: [0, 10]}\n",
    ),
}
FORMS = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "numbers": lambda text: re.sub(
        r"\b10\b", "010", text.replace("0.001", "1e-3").replace("1000", "1E3")
    ).encode(),
    "keys": lambda text: re.sub(r"\b(?!stat)\w+:", lambda key: key[0].swapcase(), text).encode(),
    "values": lambda text: re.sub(WORDS, lambda word: word[0].swapcase(), text).encode(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", CARDS)
def test_a_saved_card_reads_like_a_clean_one(kind, form, tmp_path):
    read, text = CARDS[kind]
    clean, saved = tmp_path / "clean.yml", tmp_path / "ma carte é (1).yml"
    clean.write_bytes(text.encode())
    saved.write_bytes(FORMS[form](text))
    assert saved.read_bytes() != clean.read_bytes() and read(saved) == read(clean)


def test_an_n3fit_runcard_in_capitals(reference, tmp_path):
    clean = reference / "nnpdf40" / "runcard.yml"
    text = re.sub(r"\b\w+:|tanh|Nadam|internal|dense|sng", lambda word: word[0].upper(), clean.read_text())
    (saved := tmp_path / "runcard.yml").write_text(text)
    ours, theirs = (read_runcard(path).model_dump(exclude={"description", "data"}) for path in (saved, clean))
    assert ours == theirs and read_runcard(saved).data.datasets == read_runcard(clean).data.datasets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mc: 1.4\nMC: 1.5", "'mc' and 'MC' are the same key"),
        ("PTO: 1\norder: 2", "'PTO' and 'order' are the same key"),
        ("mc:", "mc: Input should be a valid number"),
        ("PTO: 1\n\tmc: 2", "line 2: .* plain spaces for any tabs"),
        ("qed: 1", "QED evolution is not supported"),
        ("hq: msbar", "pole masses is not supported"),
    ],
)
def test_another_case_hides_no_mistake(text, message, tmp_path):
    (path := tmp_path / "card.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        TheoryCard.read(path)


def test_empty_text_and_numbers_in_quotes(tmp_path):
    (path := tmp_path / "card.yaml").write_text("description:\nnetwork:\n  exponents:\nreplicas: '100'")
    assert read_runcard(path) == read_runcard()
    assert TheoryCard(PTO="1", QED="0", mc="1.4") == TheoryCard(PTO=1, mc=1.4)


def test_names_of_datasets_in_any_case():
    assert current_name("nmcpd_DW_ite") == current_name("NMCPD_dw_ite") != ("NMCPD_DW_ITE", None)
    assert current_name("hera_nc_300gev_ep-sigmared") == ("HERA_NC_300GEV_EP-SIGMARED", None)


def test_values_mean_what_they_look_like():
    assert parse_yaml(b"[0100, -010, 1e-8, 1E+3, 2024-13-01]", "") == [100, -10, 1e-8, 1000, "2024-13-01"]
