"""Run jobs so that decoding, inference and measurement overlap."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from crackbench.errors import UserError
from crackbench.survey.job import Job

if TYPE_CHECKING:
    from crackbench.survey.model import Model

MAX_PIXELS_IN_FLIGHT = 40_000_000  # A larger photo is processed alone.
WORKER_COUNT = min(4, max(2, os.cpu_count() or 1))


def run_pipeline(jobs: Iterator[Job], model: "Model | None") -> Iterator[Job]:
    """Yield each job when it has finished or failed. An error in reading or predicting is added to its `failures`.

    One thread reads, in order. An ONNX file predicts in the workers that measure and write. A torch module is not
    thread-safe and can take minutes, so it predicts in this thread, where Ctrl-C interrupts it.
    """
    predicts_in_workers = model is None or model.path.is_file()
    reading: deque[tuple[Job, Future[None]]] = deque()
    working: deque[tuple[Job, Future[None]]] = deque()

    def predict(job: Job, read: Future[None]) -> bool:
        try:
            read.result()
            job.predict(model)
        except UserError as error:
            job.failures.append(str(error) if read.exception() else f"{job.record.source}: {error}")
        return not job.failures

    def finish(job: Job, read: Future[None]) -> None:
        if not job.failures and (not predicts_in_workers or predict(job, read)):
            job.write()

    next_job = next(jobs, None)
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(WORKER_COUNT) as workers:
        while next_job or reading or working:
            pixel_count = sum(job.pixel_count for job, _ in (*reading, *working))
            if (
                next_job
                and len(reading) < 2
                and (not pixel_count or pixel_count + next_job.pixel_count <= MAX_PIXELS_IN_FLIGHT)
            ):
                reading.append((next_job, reader.submit(next_job.read)))
                next_job = next(jobs, None)
            elif reading and len(working) <= WORKER_COUNT:
                job, read = reading.popleft()
                if not predicts_in_workers:
                    predict(job, read)
                working.append((job, workers.submit(finish, job, read)))
            else:
                job, future = working.popleft()
                future.result()
                yield job
