import base64
import io

import anndata
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hgmf.data import read, reading, summarize

LABELS = "id,label\nS1,a\nS2,b\n"
X = "id,u\nS1,1\nS2,2\n"
ARFF = "% made up\n@relation r\n@attribute u real\n@attribute 'a v' numeric\n@attribute class {a,b}\n@DATA\n"


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.arff", ARFF + "1234.5,?,a\n% more\n2, 3, 'b'\n"),
        ("a.jsonl", '{"u": 1234.5, "v": null, "label": "a"}\n\n{"u": 2, "v": 3, "label": "b"}\n'),
        ("a.json", '[{"u": 1234.5, "label": "a"},\n {"u": 2, "v": 3, "label": "b"}]'),
        ("a.data.gz", "u,v,label\n1234.5,?,a\n2,3,b\n"),
        ("a.csv", 'u,v,label\n"1,234.50",[Not Available],a\n2,3,b\n'),
        ("a.csv", "u;v;label\n1.234,5;unknown;a\n2;3;b\n"),
        ("a.csv", "# one, two, three\nu,v,label\n1234.5,,a\n# the second, later\n2,3,b\n#end\n"),
        ("a.txt", "# made today\n# u v label\n1234.5 nan a\n2 3 b\n"),
        ("a.txt", '"u" "v" "label"\n"1" 1234.5 NA "a"\n"2" 2 3 "b"\n'),
        ("a.csv", "0,1,0\n1234.5,,a\n2,3,b\n"),
    ],
)
def test_each_format_gives_the_same_samples(load, name, text):
    data = load({name: text})
    np.testing.assert_array_equal(data.modalities["table"].take(), [[1234.5, np.nan], [2, 3]])
    assert data.y.tolist() == ["a", "b"]


@pytest.mark.parametrize("cell", ['"open quote', '"two\n#lines"'])
def test_quotes_in_a_tsv_never_merge_rows(load, cell):
    last = 'closed"' if cell.count('"') == 1 else "plain"
    data = load({"a.tsv": f"id\ttext\tlabel\np\t{cell}\tx\nq\tfine\ty\nr\t{last}\tx\n"})
    assert list(data.ids) == ["p", "q", "r"]


def test_an_unclear_date_needs_its_order_once(folder):
    path = folder(a="id,seen\np,01/02/2024\n") / "a.csv"
    with pytest.raises(ValueError, match="'01/02/2024' may be day/month or month/day; set day_first"):
        read(path)
    schema = read(folder(old="id,seen\np,13/02/2024\nq,unknown\nr,01/02/2024\n") / "old.csv").schema
    new = [read(source, schema=schema).match(schema) for source in (path, {"table": pd.read_csv(path)})]
    for data in (read(path, day_first=True), *new):
        assert list(data.modalities["table"].take()["seen"]) == [str(pd.Timestamp(2024, 2, 1))]


def test_categories_that_differ_in_case_are_pointed_out(load):
    assert "'Yes', 'yes' differ only in case" in load({"a": "id,smoker\np,yes\nq,Yes\nr,no\n"}).notes[0]


def test_lists_in_json_are_vectors_sequences_and_sets_of_classes(load):
    data = load(
        {"a.jsonl": '{"e": [1, 2], "s": [[1], [2]], "labels": ["x", "y"]}\n{"e": [3, 4], "labels": ["y"]}'}
    )
    assert {name: m.kind for name, m in data.modalities.items()} == {"e": "vector", "s": "sequence"}
    assert data.y.to_dict("list") == {"x": [1, 0], "y": [1, 1]}


def test_a_parquet_folder_and_h5ad_files_are_modalities(folder):
    path = folder(labels=LABELS)
    pd.DataFrame({"id": ["S2", "S1"], "u": [2.0, 1], "k": [0, 1]}).to_parquet(
        path / "a.parquet", partition_cols="k"
    )
    anndata.AnnData(np.array([[2.0], [1]]), pd.DataFrame(index=["S2", "S1"])).write_h5ad(path / "b.h5ad")
    data = read(path, ignore="k")
    assert [m.take().tolist() for m in data.modalities.values()] == [[[1], [2]]] * 2


@pytest.mark.parametrize("inside", ["", "run/"])
def test_a_10x_folder_has_a_modality_per_kind_of_feature(load, inside):
    files = {
        "matrix.mtx.gz": "%%MatrixMarket matrix coordinate integer general\n3 2 2\n1 2 5\n3 1 7\n",
        "barcodes.tsv.gz": "S2\nS1\n",
        "features.tsv.gz": "E1\tA\tRNA\nE2\tA\tRNA\nE3\tCD4\tAntibody\n",
    }
    data = load({inside + name: text for name, text in files.items()} | {"labels": LABELS})
    assert data.modalities["RNA"].take().toarray().tolist() == [[5, 0], [0, 0]]
    assert data.modalities["Antibody"].take().toarray().tolist() == [[0], [7]]


def test_a_matrix_is_turned_on_request(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(6.0).reshape(2, 3))
    assert read(tmp_path, samples_in_columns=True).modalities["a"].take()[0].tolist() == [0, 3]


def test_a_series_matrix_gives_its_samples_traits_as_labels(load):
    above = '!Sample_geo_accession\t"GSM2"\t"GSM1"\n!Sample_characteristics_ch1\t"state: b"\t"state: a"\n'
    data = load({"a.txt": above + "ID_REF\tGSM1\tGSM2\np\t1\t2\n"}, label="state")
    assert dict(zip(data.y, data.modalities["table"].take()[:, 0])) == {"a": 1, "b": 2}


def test_a_cell_may_hold_several_images_or_an_encoded_one(folder):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(file, "png")
    path = folder(**{"r.png": file.getvalue()})
    Image.new("RGB", (2, 4), "blue").save(path / "b.png")
    folder(samples=f"id,photo\np,r.png; b.png\nq,{base64.b64encode(file.getvalue()).decode()}\n")
    both, encoded = read(path).modalities["photo"].take()
    assert both[0].tolist() == [[255, 0, 0]] * 4 + [[0, 0, 255]] * 2 and encoded.shape == (4, 4, 3)


def test_links_come_from_named_files_or_from_options(folder):
    files = {"edges_cites": "from,to,weight\nS1,S2,2\nS3,S1,1\n", "hyperedges_team.txt": "t\tS1\nt\tS2\n"}
    path = folder(a=X, labels=LABELS + "S3,a\n", pairs="S2,S3\n", **files)
    data = read(path, edges=path / "pairs.csv")
    degrees = {name: links.step.degree.tolist() for name, links in data.links.items()}
    assert degrees == {"cites": [3, 2, 1], "pairs": [0, 1, 1], "team": [0.5, 0.5, 0]}
    assert data.present[:, 0].tolist() == [True, True, False] and "cites (2)" in str(summarize(data))


def test_links_keep_their_name_for_a_model_of_one_modality(folder):
    path = folder(a=X, labels=LABELS, edges_cites="from,to\nS1,S2\n")
    stored = read(path)
    assert list(read(path, schema=stored.schema, stored_links=stored.links).links) == ["cites"]


def test_an_archives_links_are_row_numbers(tmp_path):
    links = {"edges_a": [[0, 1, 0], [1, 2, 1]], "hyperedges_b": [[0, 2], [7, 7]]}
    np.savez(tmp_path / "a.npz", x_a=np.eye(3), ids=[2, 1, 0], **links)
    links = read(tmp_path / "a.npz").links
    assert links["a"].step.degree.tolist() == [2, 3, 1] and links["b"].step.degree.tolist() == [0.5, 0, 0.5]


def test_nothing_is_left_out_in_silence(folder):
    files = {"notes.pdf": "", "old/a": X, "README.txt": "a\tb\n", "meta.txt": "made in 2024\nby a machine\n"}
    path = folder(a=X + "S3,\n", labels="id,label,site\nS1,a,x\nS2,b,y\n", **files)
    notes = " ".join(read(path, sheet="one").notes)
    for word in ("notes.pdf", "old/", "README.txt", "meta.txt", "site", "sheet"):
        assert f"'{word}'" in notes
    assert "no values are left out (1): 'S3'" in notes


@pytest.mark.parametrize("name, count", [("a.csv", 3), ("a.parquet", 3), ("turned.csv", 1)])
def test_batches_add_up_to_the_whole_file(tmp_path, monkeypatch, name, count):
    monkeypatch.setattr(reading, "_BATCH_CELLS", 1)
    table = pd.DataFrame(
        {"u": np.arange(250) / 2, "v": 1.5}, pd.Index([f"s{i}" for i in range(250)], name="id")
    )
    table.to_csv(tmp_path / "a.csv")
    table.to_parquet(tmp_path / "a.parquet")
    table.T.to_csv(tmp_path / "turned.csv")
    batches = list(reading.read_batches(tmp_path / name, schema=read(tmp_path / "a.csv").schema))
    assert len(batches) == count and [sample for batch in batches for sample in batch.ids] == list(
        table.index
    )
    assert (
        np.vstack([batch.modalities["table"].take() for batch in batches]).tolist()
        == table.to_numpy().tolist()
    )


@pytest.mark.parametrize(
    "text", ["1,2,3\n4,5,6\n", "S1,S2,S3\n1,2,3\n4,5,6\n", "g,S1,S2,S3\n7,1,2,3\n8,4,5,6\n"]
)
def test_a_table_is_turned_on_request_with_or_without_names(folder, text):
    data = read(folder(a=text), samples_in_columns=True)
    assert data.modalities["a"].take().tolist() == [[1, 4], [2, 5], [3, 6]]


def test_sparse_arff_leaves_out_zeros_and_first_categories(load):
    data = load({"a.arff": ARFF + "{0 1.5,2 b}\n{1 2}\n"})
    assert data.modalities["table"].take().tolist() == [[1.5, 0], [0, 2]]
    assert data.y.tolist() == ["b", "a"]


def test_counts_lose_their_tallies_and_the_suffixes_of_alignments(load):
    counts = "Geneid\t/run/S1.sorted.bam\tS2_Aligned.out.bam\nG1\t1\t2\n__no_feature\t90\t90\n"
    data = load({"counts.tsv": counts, "labels": LABELS})
    assert data.modalities["counts"].take().tolist() == [[1], [2]]


def test_a_studys_timelines_and_variants_are_named_and_left_out(load):
    data = load({"a": X, "labels": LABELS, "data_sv.txt": "Sample_Id\tGene\nS1\tALK\nS1\tRET\n"})
    assert list(data.names) == ["a"]
    assert "data_sv.txt" in data.notes[0]


def test_edges_are_taken_from_the_columns_named_as_their_ends(load):
    data = load({"a": "id,u\n1,1.5\n2,2.5\n3,3.5\n", "edges": "id,source,target\n1,2,3\n"})
    assert data.links["edges"].step.receive.toarray().tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_the_summary_tells_dates_from_categories(load):
    summary = summarize(load({"a": "id,seen,smoker\np,2024-01-02,yes\nq,2024-03-04,no\n"}))
    assert summary.modalities["table"]["detail"] == "categorical: 'smoker'; dates: 'seen'"


def test_json_by_columns_is_not_taken_for_one_sample(load):
    with pytest.raises(ValueError, match="records"):
        load({"a.json": pd.DataFrame({"u": [1.5, 2.5], "label": ["a", "b"]}).to_json()})
