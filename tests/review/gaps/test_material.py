from itertools import product
from typing import get_args

from fencewalk.models.prompts import render
from fencewalk.record.gaps import Diagnosis
from fencewalk.review.gaps.material import Material, excerpt
from tests.support.records import gap_record

LONG = "".join(f"line {number}\n" for number in range(1, 5001)).encode()


def test_a_short_file_is_shown_whole_with_gits_line_numbers():
    source = b"\xef\xbb\xbfa\x0cb\r\nc \xff\n"
    assert excerpt(source, [2], 100, marked=[2]) == "     1| a\x0cb\n*    2| c \ufffd"


def test_a_long_file_keeps_its_opening_and_the_lines_in_question():
    text = excerpt(LONG, [2000, 4000], 4000)
    assert len(text) < 4100
    assert text.count("[...]") == 3
    assert all(f" {number}| line {number}\n" in text for number in (1, 40, 1980, 2020, 4000))


def test_a_prompt_tells_each_diagnosis_but_not_how_many_inputs_were_tried():
    mutant = gap_record().mutants[0]
    prompts = set()
    kinds = get_args(Diagnosis.model_fields["kind"].annotation)
    for kind, inputs in product(kinds, (10, 2000)):
        diagnosis = Diagnosis(kind=kind, inputs=inputs, text=f"Tried {inputs} inputs.")
        material = Material("python", mutant, "", "", "", [], None, "", None, None, diagnosis)
        prompts.add(render("triage", gap=material, witnessed=False))
    assert len(prompts) == len(kinds)
