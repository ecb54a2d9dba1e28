import json

import numpy as np
import pytest
from crack_drawing import draw_arc, draw_line
from helpers import save_image

from crackbench.survey.measure import AlligatorArea, measure_cracks
from crackbench.survey.units import UNGRADED, Units


@pytest.mark.parametrize(
    ("width", "mm_per_px", "expected"), [(1, 3, "low"), (1, 4, UNGRADED), (1, 18, UNGRADED), (3, 4, "moderate")]
)
def test_unresolved_width_is_graded_only_where_the_grade_is_certain(width, mm_per_px, expected):
    (crack,) = measure_cracks(draw_line(300, width, 0))
    assert Units(mm_per_px).describe(crack)["severity"] == expected


def test_alligator_area_scales_with_the_square():
    area = AlligatorArea(np.empty((0, 2)), area=100, length=30)
    assert Units(2).describe_area(area) == {"unit": "mm", "area": 400, "length": 60}


@pytest.mark.parametrize(("degrees", "kind"), [(80, "longitudinal"), (172, "transverse"), (45, "pattern")])
def test_type_follows_the_direction_of_travel(degrees, kind):
    (crack,) = measure_cracks(draw_line(300, 5, degrees))
    assert (Units(travel=90).describe(crack)["type"], Units().describe(crack)["type"]) == (kind, None)
    assert Units(travel=degrees).describe(measure_cracks(draw_arc(100, 5, 0, 360))[0])["type"] == "pattern"


def test_measure_command_reports_millimetres_and_severity_only_with_scale(tmp_path, cli):
    path = save_image(tmp_path / "mask.png", draw_line(300, 10, 0))
    plain = json.loads(cli("measure", path, "--json")[1])
    assert (plain["unit"], plain["cracks"][0]["severity"]) == ("px", None)
    for scale, grade in ((0.5, "low"), (1.5, "moderate"), (2, "high")):
        result = json.loads(cli("measure", path, "--json", "--mm-per-px", scale)[1])
        (crack,) = result["cracks"]
        assert (result["unit"], crack["severity"], crack["area"]) == ("mm", grade, 3000 * scale**2)
        assert crack["length"] == pytest.approx(300 * scale, rel=0.01)
    assert "above 0" in cli("measure", path, "--mm-per-px", "nan")[2]


def test_measure_command_reads_each_mask_in_a_directory(tmp_path, cli):
    save_image(tmp_path / "masks/1e3.png", draw_line(300, 10, 0))
    save_image(tmp_path / "masks/day 2/b.png", draw_line(200, 10, 0))
    (tmp_path / "masks/damaged.png").touch()
    status, output, error = cli("measure", tmp_path, "--json")
    lengths = {result["mask"]: result["total_length"] for result in json.loads(output)["masks"]}
    assert lengths == pytest.approx({"masks/1e3.png": 300, "masks/day 2/b.png": 200}, rel=0.01)
    assert status == 1 and "damaged.png" in error
    assert "day 2/b.png" in cli("measure", tmp_path / "masks")[1]
