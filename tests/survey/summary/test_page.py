import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from road_drawing import save_drone_photo

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NAME = '<img src=x onerror=alert(1)>".jpg'


def count_magenta_pixels(element):
    pixels = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB")).astype(int)
    return np.count_nonzero(pixels[..., 0] - pixels[..., 1] > 60)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_page_sorts_filters_and_switches_the_overlay_in_a_browser(predict, tmp_path):
    for name, north in {"2.jpg": 25, "10.jpg": 13, NAME: 20, "1.jpg": 3}.items():
        save_drone_photo(tmp_path / "photos" / name, north)
    predict()
    alone = shutil.copy(tmp_path / "survey/survey.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())

        def list_photos():
            return page.locator("article:visible h3").all_inner_texts()

        assert list_photos() == ["10.jpg", "2.jpg", "1.jpg", NAME]
        thumbnail = page.locator("article > a").first
        assert count_magenta_pixels(thumbnail) > 100
        page.uncheck("[name=overlay]")
        assert count_magenta_pixels(thumbnail) == 0

        page.select_option("[name=show]", "cracked")
        page.select_option("[name=order]", "name")
        assert list_photos() == ["1.jpg", "2.jpg", "10.jpg"]
        page.fill("[name=search]", "1")
        assert list_photos() == ["1.jpg", "10.jpg"]
        page.fill("[name=search]", "")

        assert page.locator("#map polyline").count() == 3
        box = page.locator("#map polyline").last.evaluate(
            "line => (line.scrollIntoView(), line.getBoundingClientRect())"
        )
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert list_photos() == ["2.jpg"] and page.locator("#sections tr.selected").count() == 1
        page.click("#sections >> text=Length")
        assert page.locator("#sections tbody td:nth-child(2)").all_inner_texts() == ["10", "20", "0"]
        assert not errors and requests == [alone.as_uri()]
