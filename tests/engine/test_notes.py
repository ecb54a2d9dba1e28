import pytest

from crackbench.config.resolve import resolve_request
from crackbench.engine.notes import describe_network


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"model_size": "small"}, ["narrowed"]),
        ({"network.blocks": "1"}, ["narrowed"]),
        ({"vary.network.blocks": "1"}, []),
        ({"network.heads": "mask"}, ["heads ['mask']"]),
        ({"vary.network.blocks": "1", "model_size": "small"}, ["narrowed"]),
    ],
)
def test_only_an_unvaried_size_option_marks_a_row_as_narrowed(settings, expected):
    (config,) = resolve_request({"method": "crackdiff", "preset": "paper"} | settings, int).configs
    assert describe_network(config, parameter_count=1) == ("narrowed" in expected, expected)
