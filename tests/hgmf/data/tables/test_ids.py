import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hgmf.data import read

LABELS = "id,label\nS1,a\nS2,b\nS3,a\n"


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(["id", "mouse", "Sample ID", "patient_id", "key"]),
    prefix=st.sampled_from(["m", "10", "00"]),
    orders=st.lists(st.permutations(range(6)), min_size=3, max_size=3),
    numbered=st.lists(st.sampled_from([None, 0, 1]), min_size=3, max_size=3),
    turned=st.booleans(),
)
def test_values_meet_their_labels_however_the_tables_were_written(name, prefix, orders, numbered, turned):
    with tempfile.TemporaryDirectory() as scratch:
        for file, order, start in zip(["labels", "a", "b"], orders, numbered):
            column = "label" if file == "labels" else f"{file}_value"
            table = pd.DataFrame({name: [f"{prefix}{i}" for i in order], column: np.array(order) + 0.5})
            path = Path(scratch, f"{file}.csv")
            if file == "b" and turned:
                table.set_index(name).rename_axis(None).T.to_csv(path, index_label="symbol_name")
            else:
                table.set_axis(table.index + (start or 0)).to_csv(path, index=start is not None)
        header = {"files": {"b.csv": {"header": True}}} if turned else {}
        data = read(scratch, **header)
    assert list(data.ids) == [f"{prefix}{i}" for i in orders[0]]
    for modality in data.modalities.values():
        assert modality.take().ravel().tolist() == data.y.tolist() == [i + 0.5 for i in orders[0]]


def test_row_numbers_join_only_where_there_are_no_other_ids(load):
    data = load({"a": '"",u\n"2",2.5\n"1",1.5\n', "labels": '"",x\n"1",a\n"2",b\n'})
    assert data.y.to_dict() == {"1": "a", "2": "b"} and data.modalities["a"].take()[0, 0] == 1.5


def test_numbers_that_lead_both_tables_come_before_row_numbers(load):
    data = load({"a": ",rat,u\n0,13,3\n1,12,2\n2,11,1\n", "labels": ",key,label\n0,11,1\n1,12,2\n2,13,3\n"})
    assert data.modalities["a"].take().tolist() == [[1], [2], [3]]


def test_two_readings_that_join_differently_are_both_named(folder):
    path = folder(a="id,mouse,u\n1,m3,3\n2,m2,2\n3,m1,1\n", labels="id,mouse,label\n1,m1,1\n2,m2,2\n3,m3,3\n")
    with pytest.raises(ValueError, match="one way by 'id' and another way by 'mouse'; set id"):
        read(path)
    assert read(path, id="mouse").modalities["a"].take().tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    "text",
    [
        "Hugo_Symbol\tEntrez_Gene_Id\tS1\tS2\tS3\nA\t901\t1\t2\t3\nB\t902\t4\t5\t6\n",
        "# Program:featureCounts\nGeneid\tChr\tStart\tLength\tx/S1.bam\tx/S2.bam\tx/S3.bam\n"
        "A\t1;1\t5;9\t70\t1\t2\t3\nB\tX\t8\t90\t4\t5\t6\n",
        "#1.2\n2\t3\nName\tDescription\tS1\tS2\tS3\nA\tone\t1\t2\t3\nB\ttwo\t4\t5\t6\n",
        "sample\tS1\tS2\tS3\nA\t1\t2\t3\nB\t4\t5\t6\n",
        '"S1" "S2" "S3"\n"A" 1 2 3\n"B" 4 5 6\n',
        "\tgc\tS1\tS2\tS3\tS4\nA\t0.4\t1\t2\t3\tNA\nB\t0.6\t4\t5\t6\tNA\n",
        '!Series_title\t"x"\n\n!begin\n"ID_REF"\t"S1"\t"S2"\t"S3"\n"A"\t1\t2\t3\n"B"\t4\t5\t6\n!table_end\n',
    ],
)
def test_omics_exports_are_turned_without_their_annotations(load, text):
    data = load({"rna.txt": text, "labels": LABELS})
    assert list(data.ids) == ["S1", "S2", "S3"] and data.modalities["rna"].columns == ["A", "B"]
    assert data.modalities["rna"].take().tolist() == [[1, 4], [2, 5], [3, 6]]


def test_repeated_and_blank_gene_names_are_kept_apart(load):
    data = load({"rna": "gene,S1,S2\nA,1,2\n,3,4\nA,5,6\n,7,8\n"})
    assert data.modalities["table"].columns == ["A", "unnamed", "A.1", "unnamed.1"]


def test_tables_that_share_only_their_header_as_xena_writes_it_are_turned(load):
    data = load({"rna.tsv": "sample\tA1\tA2\nARHG\t1\t2\n", "protein.tsv": "sample\tA2\tA1\nxy\t4\t3\n"})
    assert dict(zip(data.ids, data.modalities["rna"].take()[:, 0])) == {"A1": 1, "A2": 2}


def test_a_table_of_patients_reaches_their_samples(load):
    files = {
        "patients.txt": "#Patient\tAge\tState\n#1\t1\t1\nPATIENT_ID\tAGE\tSTATE\nP2\t52\tb\nP1\t41\ta\n",
        "tissues.txt": "PATIENT_ID\tSAMPLE_ID\nP1\tS1\nP2\tS2\nP1\tS3\n",
        "mutations.txt": "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n"
        "TP53\tx\tS1\nTP53\ty\tS1\nKRAS\tx\tS2\n",
    }
    data = load(files, label="STATE")
    assert data.y.to_dict() == {"S1": "a", "S2": "b", "S3": "a"}
    assert data.modalities["patients"].take().ravel().tolist() == [41, 52, 41]
    assert data.modalities["mutations"].take().tolist() == [[2, 0], [0, 1]]
    assert data.meta["group"].tolist() == ["P1", "P2", "P1"]


def test_frames_that_pandas_wrote_without_names_keep_every_column(load):
    data = load({"a": ",0,1,2\n0,0.5,1.5,2.5\n1,3.5,4.5,5.5\n", "labels": ",0\n0,1\n1,0\n"})
    assert data.modalities["a"].width == 3 and data.y.tolist() == [1, 0]
