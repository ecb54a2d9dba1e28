"""The three stages of one photo: read, predict and write."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags

from crackbench.data.decoding.images import DecodedPhoto, decode_photo, hash_pixels, open_image
from crackbench.data.transforms.resize import resize_photo
from crackbench.errors import UserError
from crackbench.survey import rendering
from crackbench.survey.coco_files import CocoFiles
from crackbench.survey.corrections import apply_corrections, is_replaceable, warn_of_superseded_corrections
from crackbench.survey.directory import MAP_KINDS, SurveyDirectory
from crackbench.survey.exif import read_position_and_time
from crackbench.survey.geometry.drone import read_drone_camera
from crackbench.survey.identity import is_source_unchanged
from crackbench.survey.measure import Surface, measure_surface
from crackbench.survey.records import CocoDraft, FileState, Record, SurveyState, encode_mask, hash_encoded_mask
from crackbench.survey.road_area import RoadArea
from crackbench.survey.sources.containers import PartReader

if TYPE_CHECKING:
    from crackbench.survey.model import Model

logger = logging.getLogger(__name__)

LABEL_KINDS = ("labelme", "coco")
COPY_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}  # The formats that every labelling tool opens.


@dataclass
class Job:
    """Without `needs_prediction`, the outputs are redrawn from `record.mask`. Large arrays are released early."""

    directory: SurveyDirectory
    state: SurveyState
    coco_files: CocoFiles
    part_reader: PartReader
    record: Record
    needs_prediction: bool
    pixel_count: int
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # All but the photo are on the road plane.
    road: RoadArea = field(init=False)
    source_copy_suffix: str | None = None  # Set where a labelling tool shows the source file as it was decoded.
    failures: list[str] = field(default_factory=list)

    def read(self) -> None:
        record, source = self.record, Path(self.record.source)
        record.overlay_is_approximate = False
        if not self.needs_prediction and not is_source_unchanged(record):
            self.arrays["photo"] = self._recover_photo()
        else:
            photo = self.part_reader.read(source, record.part) if record.part else self._read_photo(source)
            self.arrays["photo"] = photo.pixels
            record.height, record.width = photo.pixels.shape[:2]
            record.no_data = None if photo.no_data is None else encode_mask(photo.no_data)
        self.road = RoadArea(record, self.directory.path)
        self.arrays["plane"] = self.road.view.rectify(self.arrays["photo"])

    def predict(self, model: "Model | None") -> None:
        if model is None or not self.needs_prediction:
            return
        road, photo = self.road, self.road.crop_plane(self.arrays["plane"])
        maps = dict.fromkeys(MAP_KINDS, empty := np.zeros((0, 0), np.float32)) | {"mask": empty > 0}
        self.record.flag = None
        if photo.pixels.size:
            prediction = model.predict(photo, "disagreement" in self.record.extras)
            maps = {"mask": prediction.mask, "probabilities": prediction.probability}
            maps |= {} if prediction.disagreement is None else {"disagreement": prediction.disagreement}
            self.record.flag = prediction.flag
        self.arrays |= {kind: road.expand_map(values) for kind, values in maps.items()}

    def write(self) -> None:
        """Write the outputs between two versions of the record.

        The first version holds the digests of the old and the new editable files, so that after an interruption
        neither is taken for a correction. The second marks the photo as complete.
        """
        record, directory = self.record, self.directory
        for kind in self.arrays.keys() & record.extras:
            rendering.write_bytes(self._create_path(kind), rendering.encode_map(self.road.project(self.arrays[kind])))
        mask, shade = self._measure(), self.road.uncounted
        photo = self.arrays["photo"]
        contents = {"mask": (rendering.encode_map(mask), mask)}  # Each with the crack pixels that it is read as.
        record.coco = None
        # An approximate photo must not become training data.
        if set(LABEL_KINDS) & set(record.extras) and not record.overlay_is_approximate:
            contents |= self._draft_labels(mask)

        replacements = []
        for kind, (content, pixels) in contents.items():
            if is_replaceable(directory, record, path := self._create_path(kind)):
                key = directory.get_relative_path(path)
                digests = [*(record.files[key].digests if path.exists() else ()), hashlib.sha256(content).hexdigest()]
                mask_hash = hash_encoded_mask(encode_mask(record.clear_no_data(pixels)))
                record.files[key] = FileState(digests=digests, mask_hash=mask_hash)
                replacements.append((path, content, record.files[key]))
            else:
                logger.info("%s has been edited, so it is kept.", path)
        # An overlay that was drawn from the photo is better than one that is drawn without it.
        keeps_overlay, record.complete = record.complete and record.overlay_is_approximate, False
        directory.write_record(record)
        for path, content, file_state in replacements:
            rendering.write_bytes(path, content)
            del file_state.digests[:-1]
        rendering.write_thumbnail(self._create_path("thumbnail"), self._create_path("marks"), photo, mask, shade)
        if not keeps_overlay:
            rendering.write_overlay(self._create_path("overlay"), photo, mask, shade)
        self.arrays.clear()
        record.complete = True
        directory.write_record(record)

    def _draft_labels(self, mask: np.ndarray) -> dict[str, tuple[bytes, np.ndarray]]:
        """Store the COCO draft in the record, and return the LabelMe draft."""
        from crackbench.survey import labels  # Slow to import.

        record, directory = self.record, self.directory
        if "coco" in record.extras:
            file_name = self._copy_photo(directory.coco_images).relative_to(directory.coco_images).as_posix()
            record.coco = CocoDraft(file_name=file_name, outlines=labels.encode_coco_annotations(mask))
        if "labelme" not in record.extras:
            return {}
        draft = labels.build_labelme_document(mask, self._copy_photo(directory.path / "labelme").name)
        return {"labelme": (json.dumps(draft, indent=1).encode(), labels.rasterize_labelme_document(draft))}

    def _read_photo(self, source: Path) -> DecodedPhoto:
        record, photo = self.record, decode_photo(source, self.record.frame_index)
        record.pixel_hash = hash_pixels(photo.pixels)
        with open_image(source) as image:
            record.latitude, record.longitude, record.time = read_position_and_time(image)
            try:
                record.drone, record.scale_problem = read_drone_camera(image), None
            except UserError as error:
                record.drone, record.scale_problem = None, str(error)
            if (
                set(LABEL_KINDS) & set(record.extras)
                and record.frame_index == 0
                and image.mode in ("RGB", "L")
                and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
                and (image.format != "PNG" or np.array_equal(np.asarray(image.convert("RGB")), photo.pixels))
            ):
                self.source_copy_suffix = COPY_SUFFIXES.get(image.format or "")
        return photo

    def _measure(self) -> np.ndarray:
        """Update the findings. Return the correction if there is one, else the prediction without its specks."""
        record, road, predicted = self.record, self.road, self.arrays.pop("mask", None)
        if predicted is not None:
            record.model, record.mask = self.state.model, record.mask or encode_mask(road.project(predicted))
        # The files are checked again here, because the user may edit them while earlier photos are processed.
        self.failures = apply_corrections(self.directory, self.coco_files, record)
        if predicted is not None and not record.corrected_in:
            record.measures = self.state.measures
            surface = self._measure_plane(predicted, self.arrays.pop("probabilities"))
            plane_mask = road.restrict_plane(surface.mask)
            record.mask = encode_mask(mask := road.project(plane_mask))
        else:
            warn_of_superseded_corrections(self.directory, record)
            mask = road.restrict_photo(record.decode_mask(record.mask))
            if not self.needs_prediction and record.findings and record.findings.inputs_hash == self._hash_inputs():
                return mask
            plane_mask = road.view.rectify(mask)
            # A stored prediction stands for its own probability, so that the rules for predictions apply.
            surface = self._measure_plane(plane_mask, None if record.corrected_in else plane_mask.astype(np.float32))
        record.crack_pixels, record.findings = int(np.count_nonzero(mask)), road.collect_findings(surface, plane_mask)
        record.findings.inputs_hash = self._hash_inputs()
        return mask

    def _measure_plane(self, mask: np.ndarray, probability: np.ndarray | None) -> Surface:
        if not self.record.measures:
            return Surface([], [], mask)
        return measure_surface(mask, probability, None if self.record.overlay_is_approximate else self.arrays["plane"])

    def _hash_inputs(self) -> str:
        """While this hash is unchanged, the findings are kept: they cannot be reproduced without the probabilities."""
        record = self.record
        inputs = (record.mask, record.overlay_is_approximate, record.part and record.part.counted, self.road.view.size)
        return hash_encoded_mask(repr(inputs))

    def _create_path(self, kind: str) -> Path:
        return self.directory.create_parents(self.directory.get_path(kind, self.record.name))

    def _find_photo_copy(self, root: Path) -> Path | None:
        paths = (root / f"{self.record.name}{suffix}" for suffix in COPY_SUFFIXES.values())
        return next(filter(Path.is_file, paths), None)

    def _copy_photo(self, root: Path) -> Path:
        """Return the photo's copy below `root`, creating it if necessary. Labels refer to it, so it is not replaced."""
        if path := self._find_photo_copy(root):
            return path
        path = self.directory.create_parents(root / f"{self.record.name}{self.source_copy_suffix or '.png'}")
        if self.source_copy_suffix:
            content = Path(self.record.source).read_bytes()
        elif (no_data := self.record.decode_no_data()) is None:
            content = rendering.encode_image(".png", self.arrays["photo"])
        else:
            content = rendering.encode_image(".png", np.dstack([self.arrays["photo"], ~no_data * np.uint8(255)]))
        rendering.write_bytes(path, content)
        return path

    def _recover_photo(self) -> np.ndarray:
        """Return the background of a new overlay when the source file is gone."""
        record, directory = self.record, self.directory
        shape = (record.height, record.width)
        if copy := self._find_photo_copy(directory.path / "labelme") or self._find_photo_copy(directory.coco_images):
            return resize_photo(decode_photo(copy).pixels, shape)
        record.overlay_is_approximate = True
        with suppress(UserError):  # A missing or damaged overlay must not keep a correction out of the tables.
            overlay = decode_photo(directory.get_path("overlay", record.name))
            return rendering.remove_overlay_tint(resize_photo(overlay.pixels, shape))
        return np.zeros((*shape, 3), np.uint8)
