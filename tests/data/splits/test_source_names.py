import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackbench.data.splits.source_names import infer_source_names

WORDS = ("bridge", "depot", "harbor", "ramp", "runway", "tunnel")
PHOTO_NAMES = (
    WORDS,
    [f"img_{2930 + index}" for index in range(6)],
    [f"20160222_08101{index}" for index in range(6)],
    [f"road_{97 + index:03}" for index in range(6)],
    [f"1111{index}" for index in range(6)],
    [f"dji_20231015155021_009{index}_z" for index in range(6)],
)
SIBLING_NAMES = (
    "{}_jpg.rf.0f3a|{}_bmp.rf.zq77b1|{}.rf.12ab",
    "{}_0_0_64_64|{}_32_0_96_64|{}_0_32_64_96",
    "{}_1_1|{}_641_1|{}_1281_361",
    "{}_0_0_256|{}_0_256_256|{}_256_0_256",
    "{}_0000_0000|{}_0000_1024|{}_1024_0000",
    "{}__1__0___0|{}__1__824___0|{}__1__0___824",
    "{}_x0_y0|{}_x256_y0|{}_y256_x0_w256_h256",
    "{} [x=0,y=0,w=64,h=64]|{} [x=64,y=0,w=64,h=64]",
    "{}_r0c0|{}_r00_c01|{}_row_1_col_0",
    "{}_tile_001|{}-patch2|{}_crop_0_3",
    "tile_0_{}|tile_1_{}",
    "{}_top_left|{}_br",
    "{}|{}-1|{}-12",
    "{}_000|{}_001|{}_002",
    "{}_0_0_image|{}_0_1_image",
    "{}.jpg_5_z|{}.jpg_13_z",
    "{}|{}_flip|{}_rot90_hflip|{}_aug_3|{}_brightness_1.2|{}_rotated_-15|{}_aug0007",
    "{}|aug_0_{}|flipped_{}",
    "{}|{} - copy|{} - copy (2)|{} copy 3|copy of {}|{} (another copy)|{} - kopie",
    "{}|{} (1)",
    "{}_(0,0)|{}_(64,0)|{}[1,1]|{}@0,64|{}+0+64",
    "{}_1of4|{}_2_of_4",
    "{}_nw|{}_se",
    "r0_c0_{}|x64_y0_{}",
    "{}_0000000a-1b2c-4d5e-8f90-123456789abc|{}_ff00000b-1b2c-4d5e-8f90-123456789abc",
    "{}_0_64_flip|{}_flip_64_0|{}_0_0_jpg.rf.12ab",
)
SEPARATE_NAMES = (
    "202406{day}_{number:04}",
    "2024-06-{day}_{number}",
    "site_2024_06_{day}_{number:03}",
    "{day}-06-2024_{number}",
    "img_202406{day}_0810{number:02}",
    "2024-06-{day} 08.10.{number:02}",
    "2024_06_{day}_08_10_{number:02}",
    "img-202406{day}-wa{number:04}",
    "2406{day}_{number:04}",
    "dji_202406{day}155021_{number:04}",
    "video{day}_frame_{number}",
    "clip_{day}_{number}",
    "gx0100{day}_{number:06}",
    "drive{day}.mp4_{number}",
    "site{day}_img_{number}",
    "site_{day}_{number:04}",
    "{day}_aug_2024_{number}",
    "img_{day}{number:02}",
)


def group_stems(stems, directories=None):
    directories = directories or [""] * len(stems)
    sources = list(zip(directories, infer_source_names(stems, directories), strict=True))
    return [[s for s, source in zip(stems, sources, strict=True) if source == key] for key in dict.fromkeys(sources)]


@pytest.mark.parametrize("siblings", SIBLING_NAMES)
def test_siblings_are_grouped_by_source_photo(siblings):
    for photos in PHOTO_NAMES:
        expected = [siblings.replace("{}", photo).split("|") for photo in photos]
        assert group_stems([stem for group in expected for stem in group]) == expected


@given(st.lists(st.integers(1, 26), min_size=1, max_size=8), st.sampled_from(SEPARATE_NAMES))
def test_dates_times_and_counters_are_separate_photos(daily_counts, template):
    stems = [
        template.format(day=day, number=number + 1)
        for day, count in enumerate(daily_counts, 11)
        for number in range(count)
    ]
    assert len(group_stems(stems)) == len(stems)


@pytest.mark.parametrize(
    "siblings",
    [
        "{}.0.0|{}.0.1",
        "{}#1|{}#2",
        "{}_a1|{}_b1",
        "{}_left|{}_right",
        "0_0_{}|0_64_{}",
        "{}_000000_000064|{}_000064_000000",
    ],
)
def test_short_tags_are_grouped_only_if_every_photo_has_them(siblings):
    groups = [siblings.replace("{}", photo).split("|") for photo in WORDS]
    stems = [stem for group in groups for stem in group]
    assert group_stems(stems) == groups
    assert len(group_stems(stems[:4])) == 4
    assert infer_source_names(stems[::2], [""] * len(WORDS)) == stems[::2]


@pytest.mark.parametrize("template", SEPARATE_NAMES)
def test_equal_counts_on_three_days_are_separate_photos(template):
    stems = [template.format(day=day, number=number) for day in (11, 12, 13) for number in range(1, 11)]
    assert len(group_stems(stems)) == 30


@pytest.mark.parametrize(
    "groups",
    [
        ["20160222_081011_1_361 20160222_081011_641_1", "20160222_081031_1_1", "img_2935_1_1 img_2935_641_1"],
        ["11116 11116-1 11116-2", "img_6536-1 img_6536-6", "img_6537", "7q3a9060-1 7q3a9060-20"],
        ["road_1", "road_2", "road_3", "wall_1"],
        ["road_001", "road_002", "wall_001", "deck_001"],
        ["north_1", "north_2", "south_3", "south_4", "east_5", "east_6"],
        ["patch_1", "patch_2", "patch_3"],
        ["road(1)", "road(2)", "road(3)"],
        [f"{word}_{number:03}" for word in WORDS[:3] for number in range(98, 103)],
        ["zoom_dark_1", "zoom_dark_2", "zoom_dark_3"],
        ["north_x0_y0 north_x256_y0", "south_tile_1 south_tile_2", "east_crop3 east_crop4"],
        ["wall_55_4 wall_55_49", "wall_58_0 wall_58_4", "wall_46_8"],
    ],
)
def test_ambiguous_numbers_are_resolved_by_the_other_names(groups):
    assert group_stems(" ".join(groups).split()) == [group.split() for group in groups]


@pytest.mark.parametrize("tiles", [["tile_0", "tile_1"], ["0_0", "1_0"]])
def test_tiles_in_a_directory_for_each_photo_are_grouped(tiles):
    assert group_stems(tiles * len(WORDS), [word for word in WORDS for _ in tiles]) == [tiles] * len(WORDS)
