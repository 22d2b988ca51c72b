"""Text in the encodings that people really save."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.http.receiving import Upload
from app.predictions.inputs import read_batch
from app.predictions.options import PredictQuery
from app.reading import Limits, ReadOptions, lay_out, open_table
from app.settings import Settings
from ensembles import InputError
from tests.app.reading.cases.files import csv, parquet, tree_of

SETTINGS = Settings()


@pytest.mark.parametrize(("yes", "no"), ["✓✗", "●○"])
def test_a_few_rows_of_symbols_are_utf_8(serve, yes, no):
    model = serve(csv(member=[yes, no] * 20, y=["in", "out"] * 20))
    assert model.answers(csv(member=[yes, no, yes, no, no])) == ["in", "out", "in", "out", "out"]


@pytest.mark.parametrize("levels", [["créé", "été", "réglé"], ["½ × ¾", "±5 °C", "€ § µ"]])  # noqa: RUF001
def test_windows_1252_is_read_and_a_cell_is_quoted(read, levels):
    reading = read(csv("cp1252", word=levels * 5, n=range(15)))
    assert reading.values["word"] == levels * 5
    assert f"Windows-1252, which gives {levels[0]!r}" in reading.warnings


@pytest.mark.parametrize(("encoding", "word"), [("big5", "台北"), ("shift_jis", "東京"), ("utf-8", "Köln")])
def test_a_line_with_a_bad_byte_is_named_and_can_be_skipped(read, encoding, word):
    lines = csv(encoding, city=[word] * 6, n=range(6)).splitlines(keepends=True)
    lines[3] = b"\x81 " + lines[3]
    with pytest.raises(InputError, match=r"Line 4 has bytes .* skip_malformed=true"):
        read(b"".join(lines), encoding=encoding)
    for option in ({"skip_malformed": True}, {"skip_lines": [4]}):
        reading = read(b"".join(lines), encoding=encoding, **option)
        assert reading.values == {"city": [word] * 5, "n": [0, 1, 3, 4, 5]}
        assert "Skipped line 4" in reading.warnings


def test_the_charset_of_the_content_type_replaces_the_guess(client, serve):
    model = serve(csv(city=["Луга", "Омск"] * 10, y=["west", "east"] * 10))
    content, kind = csv("cp1251", city=["Омск"], y=["east"]), "text/csv; charset=windows-1251"
    assert model.post(content, {"Content-Type": kind}, {"strict": True}).json()["predictions"] == ["east"]
    for request in (
        {"content": content, "headers": {"Content-Type": kind}},
        {"files": {"file": ("a", content, kind)}},
    ):
        dataset = client.post("/datasets", **request).json()
        assert (dataset["preview"], dataset["warnings"]) == ([["Омск", "east"]], [])
    binary = client.post("/datasets", content=parquet({"x": [1]}), headers={"Content-Type": kind})
    assert binary.status_code == 201


ALPHABETS = [
    "✓✗★→≥∞•",
    "éèêàçüößñøå",
    "€£§°±µ½©™“”",
    "абвгдежз",
    "αβγδεζ",
    "東京大阪北海道",
    "한국서울",
    "مرحبا",
    "🙂🚀🌍",
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(ALPHABETS), min_size=1, max_size=2), st.integers(1, 300), st.integers(0, 2**16)
)
def test_a_table_has_the_same_cells_and_answers_in_each_encoding(alphabets, n_rows, seed):
    random = np.random.default_rng(seed)
    letters = list("".join(alphabets) + "abcdefgh" * int(random.integers(3)))
    levels = ["".join(random.choice(letters, random.integers(1, 7))) for _ in range(5)]
    name = "".join(random.choice(letters, 3))
    training = pd.DataFrame({name: levels * 4, "n": range(20)})
    model = tree_of(training, np.arange(20) % 5 * 1.5)
    rows = pd.DataFrame({name: random.choice(levels, n_rows), "n": random.integers(0, 20, n_rows)})
    text, limits = rows.to_csv(index=False, sep=str(random.choice(list(",;\t")))), Limits.of(SETTINGS)
    is_western = text.encode("cp1252", "replace").decode("cp1252") == text
    for encoding in ("utf-8", "utf-8-sig", "utf-16", *["cp1252"] * is_western):
        content = text.encode(encoding)
        table = lay_out(open_table(content, limits, ReadOptions()), limits, ReadOptions()).table
        assert table.to_pydict() == rows.astype(str).to_dict("list"), encoding
        batch = read_batch(model, Upload(content), PredictQuery(), SETTINGS)
        assert batch.warnings == []
        assert model.outputs(batch.matrix)[:, 0].tolist() == model.predict(rows).tolist()
