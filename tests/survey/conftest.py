import pytest
from helpers import write_finished_run
from survey_helpers import DarkPixelModel, read_rows


@pytest.fixture(scope="session")
def stub_run(labelled, tmp_path_factory):
    """A run whose weights file has fixed content, which gives a fixed model hash."""
    run = write_finished_run(tmp_path_factory.mktemp("stub") / "run", labelled, "unet", data__scale=1)
    (run / "weights.safetensors").write_bytes(b"stub")
    return run


@pytest.fixture
def predict(stub_run, tmp_path, cli, monkeypatch):
    """Survey `tmp_path/photos` into `tmp_path/survey` with DarkPixelModel, and return photos.csv by label."""
    monkeypatch.setattr("crackbench.survey.model.Model", DarkPixelModel)
    monkeypatch.setattr(DarkPixelModel, "prediction_count", 0)

    def run_predict(*options, photos="photos", expected_status=0):
        status, output, error = cli("predict", stub_run, tmp_path / photos, "--out", tmp_path / "survey", *options)
        run_predict.output = output + error
        assert status == expected_status, run_predict.output
        table = tmp_path / "survey/photos.csv"
        rows = read_rows(table) if table.exists() else []
        assert len({row["photo"] for row in rows}) == len(rows)
        return {row["photo"]: row for row in rows}

    return run_predict
