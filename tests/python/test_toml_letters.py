"""Letters beyond ASCII mean in a pipeline what they mean in TOML, wherever they stand."""

import numpy as np
import perch
import pytest

LETTERS = ["é", "µ", "я", "߿", "ࠀ", "€", "あ", "温", "ﻼ", "😀"]


@pytest.mark.parametrize("letter", LETTERS)
def test_a_letter_in_a_string_or_comment_is_kept(letter, tmp_path):
    (tmp_path / f"{letter}.csv").write_text("3\n5\n")
    text = f'''
    pipeline.outputs = ["y"]  # {letter}
    inputs.x = "i32"
    tables.a.file = '{letter}.csv'
    tables.b.file = """\\
        {letter}.csv"""
    tables.c.file = "\\U{ord(letter):08X}.csv"
    nodes.y = "a[x] + b[x] + c[x]"
    '''
    pipeline = perch.loads(text, folder=tmp_path, device="cpu")
    assert pipeline(x=np.int32([1, 0]))["y"].tolist() == [15, 9]


@pytest.mark.parametrize("letter", LETTERS)
@pytest.mark.parametrize("line", ["@ = 1", "a = @", "a = 1@", '"@" = 1', "[@]", 'a = """\\@"""'])
def test_a_misplaced_letter_is_named(letter, line):
    with pytest.raises(perch.Error, match=letter):
        perch.loads(line.replace("@", letter))
