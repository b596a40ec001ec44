import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hgmf.data import read, summarize

CLEAN = "id,u,v\n007,1.5,2\n08,,0\n9,0,0\n"
LABELS = "id,label\n9,ill\n007,well\n"


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, content in files.items():
            path = tmp_path / (name if "." in name else f"{name}.csv")
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write


def check_clean(data):
    assert list(data.ids) == ["9", "007", "08"] and data.y.tolist()[:2] == ["ill", "well"]
    assert data.schema == {"a": {"kind": "vector", "columns": ["u", "v"], "width": 2}}
    np.testing.assert_array_equal(data.modalities["a"].take(), [[0, 0], [1.5, 2], [np.nan, 0]])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Study export\n\n" + CLEAN,
        "Study export,,\n,,\n" + CLEAN + ",,\n\n",
        "# made by a tool, version 2\n" + CLEAN,
        CLEAN.replace("\n", ",\n"),
        "id, u, v\n 007 , 1.5, 2\n08 ,N/A , 0\n9,0,0\n",
        CLEAN.replace(",,", ",-,"),
        CLEAN.replace("id,", ""),
        CLEAN.replace("id", "Sample ID"),
        "u,id,v\n1.5,007,2\n,08,0\n0,9,0\n",
        "gene,007,08,9\nu,1.5,NA,0\nv,2,0,0\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, text):
    check_clean(read(folder(a=text, labels=LABELS)))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx"])
def test_every_format_gives_the_same_result(folder, name):
    path = folder(labels=LABELS) / name
    frame = pd.DataFrame({"u": [1.5, None, 0], "v": [2, 0, 0]}, pd.Index(["007", "08", "9"], name="id"))
    {".gz": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}[path.suffix](path)
    check_clean(read(path.parent))


@pytest.mark.parametrize(
    "text, cause",
    [
        (CLEAN + "9,1,1\n", "duplicate id '9'"),
        (CLEAN + ",1,1\n", "row 4 has no id"),
        (CLEAN + "10,1", "line 5 has 2 cells"),
        (CLEAN + "10,1,5,2\n", "column 4 has no name"),
        (CLEAN + "Total,1.5,2\n", "summary"),
        (CLEAN.replace("1.5", "<0.1"), "column 'u', id '007': '<0.1'"),
        (CLEAN.replace("1.5", "inf"), "id '007'.*infinite"),
        ("id;u\n007;1,234\n9;2,500\n", "'1,234'.*decimal"),
        (CLEAN.replace("v", "u"), "'u' occurs twice"),
        ("007,1.5\nP9,2.5\n".replace("007", "P7"), "header or data"),
        ("id,u\nP7,1\n", "shares no id"),
        ("1,2\n3,4\n5,6\n", "2 labels for 3 samples"),
        ("id,u\n9,é\n".encode("cp1252"), "set encoding"),
        ("id,u\n007,1\n9.0,2\n", "'9.0' is '9' in another table"),
        ("gene,007,9\nu,1,2\nTotal,1,2\n", "summary"),
        ('"0,5","1,5"\n"2,5","3,5"\n', "'0,5' is not a plain number"),
        ("", "empty"),
        ("id,u\n", "no rows"),
    ],
)
def test_a_faulty_table_gets_one_line_with_its_cause(folder, text, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read(folder(a=text, labels=LABELS))
    assert "\n" not in str(error.value) and ".csv" in str(error.value)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx", "npz", "npy", "mat", "h5mu", "toml", "pdf"])
def test_a_damaged_file_is_named(folder, suffix):
    path = folder(**{f"a.{suffix}": gzip.compress(CLEAN.encode())[:-12]}) / f"a.{suffix}"
    with pytest.raises(ValueError, match=path.name):
        read(path)


ROWS = st.dictionaries(st.sampled_from(["7", "07", "007", "NA", "é", "1e3", "a,b"]), st.integers(-9, 9))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(ROWS, min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_written_tables_are_outer_joined_by_id(tmp_path_factory, tables, delimiter):
    path, tables = tmp_path_factory.mktemp("join"), [table | {"both": 0} for table in tables]
    for number, table in enumerate(tables):
        pd.Series(table, name="x").rename_axis("id").to_csv(path / f"m{number}.csv", sep=delimiter)
    data = read(path)
    assert set(data.ids) == set().union(*tables)
    for table, modality in zip(tables, data.modalities.values()):
        assert dict(zip(data.ids[modality.present], modality.take()[:, 0])) == table


def test_unmatched_ids_and_modalities_that_never_meet_are_reported(folder):
    data = read(folder(a="id,u\np,1\nq,2\n", b="id,u\nr,3\n", labels="id,label\nr,1\np,0\nlost,1\n"))
    report = str(summarize(data))
    assert list(data.ids) == ["r", "p", "q"] and "Never together: a and b" in report
    assert "a.csv: 1 of 2 ids matched" in report and "with no data: 'lost'" in report


def test_label_id_and_split_columns_never_become_features(folder):
    table = ",u,id,outcome,split\n0,1,p,None,Train\n1,2,q,mild,val\n"
    data = read(folder(a=table, labels="id,outcome\np,None\nq,NA\n"))
    assert data.modalities["a"].columns == ["u"] and data.meta["split"].tolist() == ["train", "validation"]
    assert data.y.fillna("unknown").tolist() == ["None", "unknown"]


def test_labels_that_differ_only_in_spelling_must_be_meant(folder):
    path = folder(a=CLEAN, labels="id,label\n9,Aa\n007,aa\n")
    with pytest.raises(ValueError, match="'Aa', 'aa' differ only in spelling"):
        read(path)
    assert read(path, categorical="label").y.nunique() == 2


def test_accents_match_however_they_are_encoded(folder):
    data = read(folder(a="id,u\nZoe\u0308,1\nb,2\n", labels="id,label\nZo\xeb,\xe9\nb,e\u0301\n"))
    assert data.y.to_dict() == {"Zo\xeb": "\xe9", "b": "\xe9"}


def test_headerless_tables_join_by_position_only_when_lengths_agree(folder):
    data = read(folder(a="0,1\n,\n2,3\n", b="0.5 1\n1.5 1\n2.5 1\n", labels="0\n1.0e0\n1\n"))
    assert data.ids is None and data.y.tolist() == [0, 1, 1] and data.present[:, 0].tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="'b' has 2 rows but 'a' has 3"):
        read(folder(b="0.5\n1.5\n"))


def test_numeric_ids_without_a_header_are_not_taken_for_data(folder):
    with pytest.raises(ValueError, match="labels.csv: its first column looks like the ids of a.csv"):
        read(folder(a="id,u\n1,1\n2,2\n3,3\n", labels="3,0\n2,1\n1,1\n"))


def test_a_first_column_of_short_texts_or_labels_is_no_id(folder):
    for text in ("text,label\ngood,a\nbad,b\n", "label,text\na,good\nb,bad\n"):
        data = read(folder(a=text) / "a.csv")
        assert data.modalities["text"].take() == ["good", "bad"] and data.y.tolist() == ["a", "b"]


def test_one_file_per_split_is_stacked(folder):
    files = {"a_tr": "1,2\n3,4\n", "a_te": "5,6\n", "a_featname": "u\nv\n", "labels_tr": "0\n1\n"}
    data = read(folder(**files, labels_te="1\n"))
    assert data.modalities["a"].take().tolist() == [[1, 2], [3, 4], [5, 6]] and data.y.tolist() == [0, 1, 1]
    assert data.meta["split"].tolist() == ["train", "train", "test"]
    assert data.modalities["a"].columns == ["u", "v"]


@pytest.fixture
def wide(folder):
    path = folder(
        samples="id,rna_1,rna_2,zip,photo,story,price\n"
        "p,1,2,01234,a.png,a long dry cough,1.5\nq,,,99,,high fever since monday,\n"
    )
    Image.new("RGB", (4, 4)).save(path / "a.png")
    return path


def test_a_wide_table_is_split_into_modalities(wide):
    data = read(wide, label="price", categorical="zip")
    kinds = {name: entry["kind"] for name, entry in data.schema.items()}
    assert kinds == {"rna": "vector", "table": "table", "photo": "image", "story": "text"}
    assert data.present[1].tolist() == [False, True, False, True]


def test_one_new_row_is_read_as_the_training_rows_were(wide, folder):
    schema = read(wide, label="price", categorical="zip", modalities={"genes": "rna_*"}).schema
    path = folder(new="story,rna_2,zip,rna_1,extra\nok,4,01234,3,0\n") / "new.csv"
    data = read(path, schema=schema).match(schema)
    assert data.y is None and data.modalities["genes"].take().tolist() == [[3, 4]]
    assert data.modalities["story"].take() == ["ok"] and "'extra'" in data.notes[0]
    assert data.modalities["table"].take()["zip"].tolist() == ["01234"]


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda p: p.write_bytes(p.read_bytes()[:45])])
def test_a_wrong_or_unreadable_image_names_its_row(wide, spoil):
    spoil(wide / "a.png")
    with pytest.raises(ValueError, match=r"'photo', row 0 \(id 'p'\).*a\.png"):
        read(wide)


def test_toml_describes_each_file(folder):
    toml = 'label = "dx"\n[files."x.txt"]\nname = "a"\ndecimal = ","\nid = "key"\n'
    toml += '[files."outcome.csv"]\nname = "labels"\n'
    table = "u;key;v\n1,500;007;2\n;08;0\n0;9;0\n"
    check_clean(read(folder(**{"hgmf.toml": toml, "x.txt": table}, outcome=LABELS.replace("label", "dx"))))


@pytest.mark.parametrize(
    "toml, cause",
    [
        ('lable = "x"', "did you mean 'label'"),
        ('[files."a.csv"]\ndecmal = ","', "did you mean 'decimal'"),
        ('encoding = "utf-9"', "unknown encoding"),
        ('header = "yes"', "must be of type bool"),
        ('label = "labl"', "unknown column 'labl'"),
        ('ignore = "lekage"', "'lekage'"),
    ],
)
def test_a_misspelt_description_is_an_error(folder, toml, cause):
    with pytest.raises(ValueError, match=cause):
        read(folder(**{"hgmf.toml": toml}, a=CLEAN, labels=LABELS))


@pytest.mark.parametrize("name", ["b", "b.csv"])
def test_a_folders_modality_is_ignored_by_its_name_or_its_file(tmp_path, name):
    for stem in "ab":
        (tmp_path / f"{stem}.csv").write_text("id,x\np,1\nq,2\n")
    assert read(tmp_path, ignore=name).names == ["a"]
