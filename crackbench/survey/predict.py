"""Survey a set of photos: decide what is left to do, do it, and rebuild the tables."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crackbench.errors import UserError
from crackbench.files import lock_directory
from crackbench.progress import end_progress, log_progress
from crackbench.survey.capture import CaptureOptions
from crackbench.survey.coco_files import CocoFiles
from crackbench.survey.corrections import apply_corrections, discard_correction
from crackbench.survey.directory import MAP_KINDS, SurveyDirectory
from crackbench.survey.discovery import Inputs, Photo, find_inputs
from crackbench.survey.identity import identify_photos
from crackbench.survey.job import LABEL_KINDS, Job
from crackbench.survey.model_state import ModelRequest
from crackbench.survey.pipeline import run_pipeline
from crackbench.survey.records import Container, PhotoIdentity, Record, SurveyState
from crackbench.survey.sources.containers import PartReader, plan_parts
from crackbench.survey.sources.parts import Frame, Window
from crackbench.survey.summary.tables import write_tables
from crackbench.survey.units import Units
from crackbench.survey.upgrade import upgrade_survey

if TYPE_CHECKING:
    from crackbench.survey.model import Model

logger = logging.getLogger(__name__)

MAX_LOGGED_FILES = 20  # For each reason to skip. The page lists all of them.


@dataclass(frozen=True)
class SurveyRequest:
    model: ModelRequest
    input_paths: Sequence[Path]
    output_directory: Path
    capture: CaptureOptions = field(default_factory=CaptureOptions)
    section_length: float | None = None
    extras: frozenset[str] = frozenset()
    overwrite: bool = False


def run_survey(request: SurveyRequest) -> list[str]:
    """Create or update the survey. Return a message for each file that could not be processed."""
    request.capture.validate()
    state, directory = request.model.create_state(), SurveyDirectory(request.output_directory)
    if "disagreement" in request.extras and not state.samples:
        raise UserError(f"{state.method} does not sample, so it has no disagreement. Omit --disagreement.")
    if request.extras & set(LABEL_KINDS) and not state.measures:
        raise UserError(f"{state.method} classifies windows, so it cannot draft labels. Use a segmenter.")

    inputs = find_inputs(request.input_paths)
    request.capture.remove_own_files(inputs)
    for reason, paths in inputs.skipped.items():
        logger.warning("Not surveyed (%s): %s", reason, _format_paths(paths))
    directory.check_ownership(photo.path for photo in inputs.photos)
    if not inputs.photos and not directory.marker.is_file():
        if inputs.failures:
            return inputs.failures
        raise UserError(f"{request.input_paths[0]} holds no photos. Give a directory of photos, such as JPEG or PNG.")

    with lock_directory(directory.path, "--out"):
        stored = directory.read_state() or state
        if stored.model != state.model and not request.overwrite:
            raise UserError(
                f"{directory.path} holds a survey by another run ({stored.run}), or with another zoom, threshold or "
                "setting. Choose another --out, or add --overwrite to replace its predictions; corrections are kept."
            )
        upgrade_survey(directory, stored)
        state.grades = stored.grades = request.capture.units.get("grades", stored.grades)
        state.section_length = stored.section_length = request.section_length or stored.section_length
        state.coco_digests = stored.coco_digests
        directory.write_state(stored)
        try:
            return SurveyUpdate(request, directory, state).run(inputs, stored)
        except (OSError, UserError) as error:
            if directory.marker.is_file():
                raise
            if directory.path.is_dir():  # Or the next call would refuse the files written since the deletion.
                directory.write_state(state)
            raise UserError(f"{directory.path} was deleted or moved during the survey. Repeat the command.") from error


def _format_paths(paths: list[Path]) -> str:
    omitted = f" and {len(paths) - MAX_LOGGED_FILES:,} more" if len(paths) > MAX_LOGGED_FILES else ""
    return ", ".join(map(str, paths[:MAX_LOGGED_FILES])) + omitted


class SurveyUpdate:
    """One call of `predict` on a locked survey directory."""

    def __init__(self, request: SurveyRequest, directory: SurveyDirectory, state: SurveyState) -> None:
        self.request, self.directory, self.state = request, directory, state
        self.coco_files, self.part_reader = CocoFiles(directory, state), PartReader()
        # By the name of the record.
        self.photos: dict[str, tuple[Photo, PhotoIdentity]] = {}
        self.parts: dict[str, tuple[Container, Frame | Window]] = {}
        self.failures: list[str] = []

    def run(self, inputs: Inputs, stored_state: SurveyState) -> list[str]:
        """Return the failures. `stored_state` stays in force until the requested model has produced a mask."""
        directory, stored_names = self.directory, self.directory.list_names()
        self._identify_inputs(inputs.photos, stored_names)
        all_names = dict.fromkeys([*self.photos, *self.parts, *stored_names])
        pending = {job.record.name: job.needs_prediction for job in filter(None, map(self._plan_job, all_names))}
        if done_count := (requested_count := len(self.photos) + len(self.parts)) - sum(pending.values()):
            logger.info("%s of %s photos are done already.", f"{done_count:,}", f"{requested_count:,}")

        model = self._load_model() if any(pending.values()) else None
        # Jobs are planned again one at a time, so that only a few records are in memory.
        jobs = (job for job in map(self._plan_job, pending) if job and (model or not job.needs_prediction))
        state = self.state if stored_state.model == self.state.model else stored_state
        try:
            for index, job in enumerate(run_pipeline(jobs, model)):
                log_progress("Predicting", index + 1, len(pending))
                self.failures += job.failures
                if state is not self.state and job.record.model == self.state.model:
                    directory.write_state(state := self.state)
        finally:
            end_progress("Predicting")
        directory.write_state(state)

        coco_files = CocoFiles(directory, state)  # A new snapshot, in case a file was edited meanwhile.
        failures = list(dict.fromkeys([*inputs.failures, *self.failures, *coco_files.failures]))
        coco_files.write_drafts(write_tables(directory, state, failures, inputs.skipped))
        if unread := directory.list_unread_files():
            logger.warning(
                "Not read: %s. A correction applies only as masks/NAME.png or labelme/NAME.json, with the NAME in "
                "the mask column of photos.csv.",
                _format_paths(unread),
            )
        return failures

    def _identify_inputs(self, photos: list[Photo], stored_names: list[str]) -> None:
        # Where a migrated survey has two records of one photo, the last takes precedence, as in the tables.
        records = (record for record in self.directory.iterate_records(stored_names) if not record.part)
        ranked = sorted(((bool(item.corrected_in), item.get_identity()) for item in records), key=itemgetter(0))
        containers, photo_names = self.directory.read_containers(), {identity.name for _, identity in ranked}
        stored = [*(identity for _, identity in ranked), *(item.get_identity() for item in containers.values())]
        for photo, identity in identify_photos(photos, stored).items():
            try:
                if photo.kind != "photo" and identity.name not in photo_names:
                    container = self._update_container(photo, identity, containers.get(identity.name))
                    self.parts |= {container.get_part_name(part): (container, part) for part in container.parts}
                    continue
                if photo.kind != "photo":
                    logger.warning("%s stays a plain photo in this survey. For positions, use a new --out.", photo.path)
                if self.request.capture.region_files:
                    self.request.capture.region_files.find(photo.path)
                self.photos[identity.name] = (photo, identity)
            except UserError as error:
                self.failures.append(str(error))

    def _update_container(self, photo: Photo, identity: PhotoIdentity, stored: Container | None) -> Container:
        values: dict[str, Any] = dict(identity) | {"kind": photo.kind}
        container = (
            stored.model_copy(update=values) if stored else Container(**values, units=Units(grades=self.state.grades))
        )
        self.request.capture.apply(container, photo, self.directory)
        if not stored or self.request.overwrite or stored.get_options() != container.get_options():
            plan_parts(container, self.directory)
        self.directory.write_record(container)
        self.failures += container.failures
        return container

    def _load_model(self) -> "Model":
        from crackbench.survey.model import Model  # It may import torch, which a finished survey does not need.

        request = self.request.model
        return Model(request.run, request.zoom, request.threshold, request.settings)

    def _plan_job(self, name: str) -> Job | None:
        """Return the job that brings a photo's outputs up to date. Where none is needed, update its record."""
        directory, record = self.directory, self.directory.read_record(name)
        stored = record.model_dump(exclude={"findings"}) if record else None
        stored_extent = record.get_extent_key() if record else None
        has_mask, needs_prediction = bool(directory.find_mask_files(name)), False
        if name in self.photos or name in self.parts:
            record = self._apply_request(name, record)
            if not has_mask:
                discard_correction(record)
            needs_prediction = (
                self.request.overwrite
                or record.model != self.state.model
                or not record.mask
                or not self._has_outputs(record, set(MAP_KINDS) & set(record.extras))
                or stored_extent != record.get_extent_key()
            )
        if record is None or not (has_mask or needs_prediction):
            return None
        if not needs_prediction:
            self.failures += apply_corrections(directory, self.coco_files, record)
        if needs_prediction or (record.mask and not (record.complete and record.findings)):
            pixel_count = record.width * record.height or self.photos[name][0].pixel_count
            return Job(directory, self.state, self.coco_files, self.part_reader, record, needs_prediction, pixel_count)
        if record.model_dump(exclude={"findings"}) != stored:
            directory.write_record(record)
        return None

    def _apply_request(self, name: str, stored: Record | None) -> Record:
        """Return the record with this call's options applied. Options that the call omits keep their values."""
        values = dict(self.photos[name][1]) if name in self.photos else Container.describe_part(*self.parts[name])
        record = stored.model_copy(update=values) if stored else Record(**values, measures=self.state.measures)
        if name in self.photos:
            record.units = record.units if stored else replace(record.units, grades=self.state.grades)
            self.request.capture.apply(record, self.photos[name][0], self.directory)
        # Earlier extras are renewed too, or they would describe another prediction.
        record.extras = sorted(
            {*record.extras, *self.request.extras} - (set() if self.state.samples else {"disagreement"})
        )
        if (
            (stored and (stored.digest, stored.part) != (record.digest, record.part))  # The position may have changed.
            or record.overlay_is_approximate
            or ("coco" in record.extras and not (record.coco and self._has_coco_image(record.coco.file_name)))
            or not self._has_outputs(
                record, {"mask", "overlay", "thumbnail", "marks"} | ({"labelme"} & set(record.extras))
            )
        ):
            record.complete = False
        return record

    def _has_coco_image(self, file_name: str) -> bool:
        return (self.directory.coco_images / file_name).is_file()

    def _has_outputs(self, record: Record, kinds: set[str]) -> bool:
        return all(self.directory.get_path(kind, record.name).is_file() for kind in kinds)
