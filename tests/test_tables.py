import pytest

from gleason_grader.errors import DataError
from gleason_grader.tables import read_table


def read(tmp_path, content):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(path, "path", "grade_group")
    return [(row.path("path").name, row.mpp(), row.choice("grade_group", {"3": 3})) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "path,mpp,grade_group\né.svs,0.5,3\n",
        "\ufeffPath;MPP;Grade Group\r\né.svs;0,5;3,0\r\n;;\r\n",
        "Biopsies, 2026\n\npath\tmpp\tgrade_group\n\n sub\\é.svs \t.5\t3",
        'grade_group, mpp, path,\r3, "0,5", "é.svs",\r',
    ],
)
def test_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [("é.svs", 0.5, 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,grade\na,3", "columns path, grade_group"),
        ("path,grade_group\n", "no rows"),
        ("path,grade_group\na,3\nb,7", "line 3: grade_group is '7'"),
        ("path,grade_group,mpp\na,3,0,5", "line 2: more cells"),
        ("path,grade_group,mpp\na,3,20x", "mpp is '20x'"),
        ("path,grade_group,Path\na,3,b", "two columns"),
        ('path,grade_group\n"a,3\nb,3', "quotes"),
        ("path,grade_group\né,3".encode("utf-16"), "UTF-8"),
    ],
)
def test_doubtful_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)
