import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fredlib import FredlibError, compare, distill, evaluate, load_dataset
from fredlib.evaluation.held_out import load_test_data

ROWS = [f"{i / 2},{-i},{'NA' if i % 2 else 'EU'}" for i in range(10)]
CLEAN = "\n".join(["size,depth,region", *ROWS])


@pytest.fixture
def load(tmp_path):
    def from_text(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return load_dataset(tmp_path / "table.csv", **options)

    return from_text


def test_a_clean_table(load):
    data = load(CLEAN)
    assert data.classes == ("EU", "NA") and (len(data.train), len(data.test)) == (8, 2)
    assert (data.train.x[:, 1] == -2 * data.train.x[:, 0]).all()
    assert (data.train.y == data.train.x[:, 1] % 2).all()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
        CLEAN.replace(",", ";"),
        CLEAN.replace("-", "−"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n,,,\n") + ",",
        '"' + CLEAN.replace(",", '","').replace("\n", '"\n"') + '"',
        "\n".join(ROWS),
        f"My table\n\n{CLEAN}\nSource: a survey",
        "\n".join([",0,1,2", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
        "\n".join(
            [
                "PassengerId,day,size,depth,region",
                *(f"{9 - i},2024-01-0{1 + i % 3},{row}" for i, row in enumerate(ROWS)),
            ]
        ),
        f"My table,,\n{CLEAN}",
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(ROWS[5], f"size,depth,region\n{ROWS[5]}"),
        "\n".join(["ID,size,depth,region", *(f"{7 * i},{row}" for i, row in enumerate(ROWS))]),
        "\n".join([",size,depth,region", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    ],
)
def test_other_ways_of_saving_it(load, text):
    assert load(text).checksum == load(CLEAN).checksum


def test_labels_by_name_by_position_and_from_a_frame(load, tmp_path):
    expected = load(CLEAN).checksum
    frame = pd.read_csv(tmp_path / "table.csv", keep_default_na=False)[["region", "size", "depth"]]
    assert load_dataset(frame, label_column="region").checksum == expected
    for column in ("region", "Region", 0, "0", -3):
        assert load(frame.to_csv(index=False), label_column=column).checksum == expected


def test_numbered_classes_sort_as_numbers(load):
    assert load(CLEAN.replace("NA", "10").replace("EU", "9.0")).classes == ("9", "10")


def test_a_gap_gets_the_median_of_the_training_split(load, caplog):
    clean = load(CLEAN)
    first = int(-clean.train.x[0, 1])
    data = load(CLEAN.replace(ROWS[first], ROWS[first].replace(str(first / 2), "?", 1)))
    assert data.train.x[0, 0] == np.median(clean.train.x[1:, 0])
    assert "1 missing" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Made by,me\n" + CLEAN, {}, "line 1 .* remove titles"),
        (CLEAN + "\nTotal,-45,all", {}, "line 12 .* looks like a sum"),
        (CLEAN + "\n22.5,-45,TOTAL (10)", {}, "looks like a sum"),
        (CLEAN.replace(",EU", ',"EU', 2), {}, "quote in line 2"),
        (CLEAN.replace("EU", "1").replace("NA", "0") + "\n1,2,NA", {}, "line 12 .* has no label"),
        ("a;b\n950;x\n1.200;y\n3;x\n4;y", {}, "line 3 .* decimals or thousands"),
        (CLEAN.replace("1.5", "5'11"), {}, "not a finite number"),
        (CLEAN.replace(",", " "), {}, "one column"),
        (CLEAN.replace("1.5", "1.5kg"), {}, "line 5 .* column 'size', has '1.5kg'"),
        (CLEAN.replace("1.5", "inf"), {}, "not a finite number"),
        ("a;b\n1,234;x\n2,345;y\n3;x\n4;y", {}, "line 2 .* decimals or thousands"),
        (CLEAN + "\n1,2,", {}, "line 12 .* has no label"),
        (CLEAN, {"label_column": "regoin"}, "did you mean 'region'"),
        (CLEAN.replace("NA", "0.5").replace("EU", "1"), {}, "regression=True"),
        (CLEAN.replace("NA", "EU"), {}, "one class"),
        (CLEAN.replace("EU", "eu", 1), {}, "both 'EU' and 'eu'"),
        ("size,depth,region\n", {}, "no rows"),
    ],
)
def test_refusals_name_the_place(load, text, options, message):
    with pytest.raises(FredlibError, match=message):
        load(text, **options)


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=10, max_size=10))
def test_every_value_of_a_regression_survives(values):
    data = load_dataset(pd.DataFrame({"x": values, "y": values}), label_column="y", regression=True)
    assert data.is_regression and (data.train.x[:, 0] == data.train.y).all()
    assert sorted([*data.train.y.tolist(), *data.test.y.tolist()]) == sorted(values)


def test_tables_by_name():
    data = load_dataset("breast-cancer")
    assert (len(data.train) + len(data.test), data.shape) == (569, (30,))
    with pytest.raises(FredlibError, match=r"processed\.cleveland\.data"):
        load_dataset("heart-disease")
    root = Path(os.environ["FREDLIB_DATA"])
    root.mkdir(parents=True, exist_ok=True)
    lines = [f"{'1.0,' * 11}{'?' if i == 0 else i},3.0,{i % 5}" for i in range(20)]
    (root / "processed.cleveland.data").write_text("\n".join(lines))
    heart = load_dataset("heart-disease")
    assert heart.classes == ("absent", "present") and heart.shape == (13,)
    assert (len(heart.train) + len(heart.test), heart.train.y.sum() + heart.test.y.sum()) == (
        20,
        16,
    )


@pytest.fixture(scope="module")
def people():
    """The class follows from a category alone."""
    generator = np.random.default_rng(0)
    colour = generator.choice(["blue", "green", "red", ""], 80)
    return pd.DataFrame(
        {
            "name": [f"person {i}" for i in range(80)],
            "income": generator.integers(100, 10**6, 80) / 4,
            "colour": colour,
            "kind": np.where(colour == "red", "warm", "cold"),
        }
    )


def test_categories_become_one_hot_and_names_are_left_out(people, caplog):
    data = load_dataset(people)
    assert (data.columns, data.categories) == (
        ("income", "colour"),
        ((), ("", "blue", "green", "red")),
    )
    assert (data.train.x[:, 1:].sum(1) == 1).all() and (data.train.x[:, 4] == data.train.y).all()
    assert "['name']" in caplog.text and "a fifth of its rows" in caplog.text


@pytest.mark.parametrize("style", ["{:,.2f}", "${:,.2f}", "{:_.2f}", "european", "{:.7e}"])
def test_numbers_as_people_write_them(people, load, style):
    swap = str.maketrans(",.", ".,")
    write = style.format if "{" in style else lambda value: f"{value:,.2f}".translate(swap)
    written = people.assign(income=[write(value).replace("_", " ") for value in people.income])
    assert load(written.to_csv(index=False)).checksum == load_dataset(people).checksum


def test_a_workbook_and_a_pair_equal_the_frame(people, tmp_path):
    people.to_excel(tmp_path / "people.xlsx", index=False, startrow=2, startcol=1)
    for source in (tmp_path / "people.xlsx", (people.drop(columns="kind"), people.kind)):
        assert load_dataset(source).checksum == load_dataset(people).checksum


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_text_alone_loses_no_row(people, load, header):
    data = load(people[["colour", "kind"]].replace("", "grey").to_csv(index=False, header=header))
    assert (len(data.train) + len(data.test), data.classes) == (80, ("cold", "warm"))


def test_another_table_is_matched_by_its_names(people):
    small = distill(people, ipc=8, steps=0)
    other = people[people.colour != "blue"][["kind", "colour", "income"]]
    assert evaluate(small, other, networks=1, epochs=200, allow_overlap=True).accuracies == [100]
    with pytest.raises(FredlibError, match="column 'colour', but table has none"):
        evaluate(small, people.drop(columns="colour"))


def test_the_report_takes_tables(people):
    data = load_dataset(people)
    found = compare(distill(data, loss="elbo", points=8, steps=2), data, networks=2, epochs=100)
    assert found.full.balanced == [100]


def test_a_test_table_is_scored_whole_whatever_it_holds(people, tmp_path):
    small = distill(people, ipc=8, steps=0)
    few = people[people.kind == "warm"].head(3).assign(income=[None, 1, 2])
    few.to_csv(tmp_path / "new.csv", index=False)
    data = load_test_data(small, tmp_path / "new.csv", None, None)
    assert data.test.x[:, 0].tolist() == [small.normalisation.mean[0], 1, 2]
    assert data.test.x[:, 1:].tolist() == [[0, 0, 0, 1]] * 3 and data.classes == ("warm",)
    for each in (small, distill(load_dataset(people).for_tuning(), steps=0)):
        assert len(load_test_data(each, people, None, None).test) == 16


def test_a_pair_of_frames_is_matched_by_name(people):
    data = load_dataset((people[:60], people[60:].iloc[:, ::-1]))
    assert data.test.x[:, 0].tolist() == people.income[60:].tolist() and len(data.train) == 60


@pytest.mark.parametrize("ending", ["csv.gz", "CSV.BZ2", "csv.xz", "csv.zip", "parquet"])
def test_parquet_and_compressed_text_equal_the_frame(people, tmp_path, ending):
    path = tmp_path / f"people.{ending}"
    (people.to_parquet if ending == "parquet" else people.to_csv)(path, index=False)
    assert load_dataset(path).checksum == load_dataset(people).checksum
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FredlibError, match=f"damaged, or no .{ending.split('.')[-1]} file"):
        load_dataset(path)


def test_a_cover_sheet_is_passed_over(people, tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"Title": ["Author"], "A study": ["Me"]}).to_excel(book, sheet_name="Cover")
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        people.to_excel(book, sheet_name="Data", index=False)
        pd.concat([people] * 2).to_excel(book, sheet_name="Raw", index=False)
    assert load_dataset(tmp_path / "study.xlsx").checksum == load_dataset(people).checksum
    assert "only 'Data' is read" in caplog.text


def test_a_file_of_another_kind_is_not_called_a_broken_npz(tmp_path):
    (tmp_path / "data.json").write_text("{}")
    with pytest.raises(FredlibError, match=r"give a folder of images, or a \.npz, \.csv"):
        load_dataset(tmp_path / "data.json")


CODES = np.random.default_rng(0).permutation(80) * 7 + 310_000
HEADERS = "PATIENTID, patient-id, Id., case no., Row #, UUID, Sample code number, Subject, MRN"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        *((header, CODES) for header in HEADERS.split(", ")),
        ("visit date", 45_000 + CODES % 1000),
        ("visitorID", CODES.astype(float)),
        ("patient_id", np.minimum(CODES, 310_400)),
        ("thing", [f"PC {code}" if code % 4 == 0 else code for code in CODES]),
        ("thing", [f"{code}A" if code % 10 == 0 else code for code in CODES]),
    ],
)
def test_an_identifier_is_left_out_and_said_to_be(people, load, caplog, header, cells):
    frame = people.copy()
    frame.insert(2, header, cells)
    for data in (load_dataset(frame), load(frame.to_csv(index=False))):
        assert data.columns == ("income", "colour") and f"['name', {header!r}]" in caplog.text


@pytest.mark.parametrize(
    ("header", "cells"),
    [("lipid", CODES), ("NO", CODES / 8), ("store id", CODES % 3), ("Reynolds number", CODES)],
)
def test_a_measurement_is_no_identifier(people, header, cells):
    data = load_dataset(people.assign(**{header: cells}), label_column="kind")
    assert data.columns == ("income", "colour", header)


def test_shuffled_row_numbers_are_left_out(people):
    frame = people.assign(name=range(80)).sample(frac=1, random_state=0)
    assert load_dataset(frame).columns == ("income", "colour")


def test_measurements_with_units_are_not_taken_for_codes(people):
    weights = [f"{code} kg" if code % 4 == 0 else code for code in CODES]
    with pytest.raises(FredlibError, match="kg', which is not a finite number"):
        load_dataset(people.assign(income=weights))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"])
def test_a_date_is_left_out_however_it_is_written(form):
    days = pd.date_range("2024-03-10", periods=4).strftime(form).tolist() * 10
    frame = pd.DataFrame({"size": np.arange(40) / 7, "seen": days, "label": ["a", "b"] * 20})
    assert load_dataset(frame).columns == ("size",)
