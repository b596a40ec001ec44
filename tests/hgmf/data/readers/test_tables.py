import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hgmf.data import read, summarize

CLEAN = "id,u,v\n007,1.5,2\n08,,0\n9,0,0\n"
LABELS = "id,label\n9,ill\n007,well\n"


def check_clean(data):
    assert list(data.ids) == ["007", "08", "9"] and data.y.dropna().to_dict() == {"007": "well", "9": "ill"}
    assert [(name, m.kind, m.columns) for name, m in data.modalities.items()] == [("a", "vector", ["u", "v"])]
    np.testing.assert_array_equal(data.modalities["a"].take(), [[1.5, 2], [np.nan, 0], [0, 0]])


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
        (CLEAN.replace("v", "id"), "'id' occurs twice"),
        ("007,1.5\nP9,2.5\n".replace("007", "P7"), "header or data"),
        ("id,u\nP7,1\n", "shares no id"),
        ("1,2\n3,4\n5,6\n", "a.csv has 3 rows but labels.csv has 2"),
        ("id,u\n9,é\n".encode("cp1252"), "set encoding"),
        ("id,u\n007,1\n9.0,2\n", "'9.0' is '9' in another table"),
        ("gene,007,9\nu,1,2\nTotal,1,2\n", "summary"),
        ('id,u\n007,"1,5"\n9,"3,5"\n', "'1,5' is not a plain number.*decimal"),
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
    with pytest.raises(ValueError, match="b.csv has 2 rows but a.csv has 3"):
        read(folder(b="0.5\n1.5\n"))


def test_numeric_ids_without_a_header_are_not_taken_for_data(folder):
    data = read(folder(a="id,u\n1,1\n2,2\n3,3\n", labels="3,0\n2,1\n1,1\n"))
    assert data.y.to_dict() == {"3": 0, "2": 1, "1": 1} and data.modalities["a"].take()[0, 0] == 3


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


def test_new_samples_are_read_with_the_options_of_training(folder):
    path = folder(export="u,key,batch,dx\n1,07,1,a\n-999,08,2,b\n2,09,1,a\n", b="id,w\n07,1\n08,1\n")
    options = {"id": "key", "label": "dx", "ignore": "batch", "na_values": "-999"}
    files = {"export.csv": {"name": "a", "delimiter": ","}}
    schema = json.loads(json.dumps(read(path, files=files, **options).schema))
    data = read(folder(export="dx;batch;u;key\n;3;-999;010\n", b="id,w\n010,1\n"), schema=schema).match(
        schema
    )
    assert list(data.ids) == ["010"] and data.present.tolist() == [[False, True]]
    (path / "export.csv").unlink()
    assert read(path, schema=schema).names == ["b"]


def test_id_and_label_columns_found_in_training_are_known_in_one_new_table(folder):
    path = folder(a="key,u,dx\n1,5,x\n2,6,y\n", labels="key,dx\n1,x\n2,y\n")
    schema = read(path).schema
    data = read(folder(a="dx,u,key\n,7,3\n") / "a.csv", schema=schema).match(schema)
    assert list(data.ids) == ["3"] and data.modalities["a"].take().tolist() == [[7]]


@pytest.mark.parametrize("name", ["Part No", "ImageID", "eid", "Unnamed: 0"])
def test_numbered_samples_do_not_learn_from_their_numbers(folder, name):
    data = read(folder(a=f"{name},u,label\n11,5,x\n12,6,y\n") / "a.csv")
    assert list(data.ids) == ["11", "12"] and data.modalities["table"].columns == ["u"]


def test_a_column_that_counts_the_rows_is_pointed_out(folder):
    path = folder(a="serial,u\n" + "".join(f"{row},1\n" for row in range(20)))
    assert "'serial' counts the rows" in str(summarize(read(path)))


def test_ids_under_an_unusual_name_are_not_joined_by_position(folder):
    data = read(folder(a="u,key\n3,r\n2,q\n1,p\n", labels="id,label\np,1\nq,2\nr,3\n"))
    assert data.modalities["a"].take().tolist() == [[1], [2], [3]] and data.y.tolist() == [1, 2, 3]


def test_copies_of_the_label_second_ids_and_splits_do_not_leak(folder):
    path = folder(a="id,u,DX,patient_id,set\np,1,x,4,train\nq,2,y,4,test\n", labels="id,dx\np,x\nq,y\n")
    data = read(path)
    assert data.modalities["a"].columns == ["u"] and data.meta["split"].tolist() == ["train", "test"]
    assert read(path, group="patient_id").meta["group"].tolist() == ["4", "4"]


def test_each_table_may_carry_the_labels_of_its_own_samples(folder):
    data = read(folder(a="id,u,label\nq,1,1\np,2,\n", b="id,v,label\np,3,0\nr,4,1\nq,5,1\n"))
    assert list(data.y.items()) == [("q", 1), ("p", 0), ("r", 1)]
    with pytest.raises(ValueError, match="b.csv: another table gives 'q' a different label"):
        read(folder(b="id,v,label\nq,5,0\n"))


def test_train_and_test_files_are_stacked_and_not_zipped(folder):
    data = read(folder(train="u,label\n1,x\n2,y\n", test="u\n3\n4\n"))
    assert data.modalities["table"].take().ravel().tolist() == [1, 2, 3, 4]
    assert data.y.fillna("").tolist() == ["x", "y", "", ""]
    assert data.meta["split"].tolist() == ["train", "train", "test", "test"]


def test_results_beside_the_data_are_not_read_as_modalities(folder):
    assert read(folder(a=CLEAN, embeddings=CLEAN, predictions=CLEAN)).names == ["a", "embeddings"]
    assert read(folder(**{"metrics.json": '{"files": {"model.hgmf": "0"}}'})).names == ["a", "embeddings"]
    assert read(folder(**{"metrics.json": '{"files": {"embeddings.csv": "0"}}'})).names == ["a"]


@pytest.mark.parametrize("date", ["2024-03-13", "13/03/2024", "3/13/24", "13.03.2024", "13 Mar 2024"])
def test_a_date_is_a_date_however_it_is_written(folder, date):
    seen = read(folder(a=f"id,seen\np,{date}\n")).modalities["a"].take()["seen"]
    assert pd.to_datetime(seen.tolist()).tolist() == [pd.Timestamp(2024, 3, 13)]
