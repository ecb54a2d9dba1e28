"""The evaluators of other crack papers, by name. `docs/protocols.md` defines each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crackbench.errors import make_unknown_name_error
from crackbench.scoring import counts
from crackbench.scoring.protocols import berkeley, exports, pixels, skeletons
from crackbench.scoring.protocols.pixels import ProtocolScores

MapPair = tuple[np.ndarray, np.ndarray]  # A probability map and its true mask.


@dataclass(frozen=True)
class Protocol:
    title: str
    compute_scores: Callable[[np.ndarray], ProtocolScores]
    peeking_scores: tuple[str, ...] = ()  # Those whose threshold is chosen on the scored images.
    count_image: Callable[[np.ndarray, np.ndarray, float], np.ndarray] = pixels.count_levels
    export: Callable[[np.ndarray, np.ndarray], MapPair] | None = None  # From a model's output to the evaluator's input.
    accepts_run_counts: bool = False  # Whether `compute_scores` also takes rows of `counts.COUNTS`.


PROTOCOLS = {
    "scsegamba": Protocol("SCSegamba", pixels.score_scsegamba, ("ods", "ois", "miou"), export=exports.export_logits),
    "rift": Protocol(
        "RIFT", pixels.score_rift, ("precision", "recall", "f1", "ods", "ois", "miou"), export=exports.export_logits
    ),
    "deepsegmentor": Protocol(
        "DeepSegmentor", pixels.score_deepsegmentor, ("precision", "recall", "f1", "miou"), accepts_run_counts=True
    ),
    "crackformer": Protocol("CrackFormer-II", pixels.score_crackformer, ("ods", "ois"), accepts_run_counts=True),
    "cracksam": Protocol("CrackSAM", pixels.score_cracksam, export=exports.export_cracksam),
    "crackmamba": Protocol("CrackMamba", pixels.score_crackmamba, accepts_run_counts=True),
    "berkeley": Protocol("Berkeley", berkeley.compute_scores, ("ods", "ois"), berkeley.count_matches),
    "cldice": Protocol("jocpae", skeletons.score_cldice, (), counts.count_pixels, accepts_run_counts=True),
    "omnicrack30k": Protocol("OmniCrack30k", skeletons.score_cliou, (), skeletons.count_centre_lines),
}
ALIASES = {"mixercseg": "scsegamba", "crackseg9k": "crackmamba", "crackformer-ii": "crackformer"}


def count_images(
    names: Sequence[str], pairs: Iterable[MapPair], threshold: float, is_model_output: bool
) -> dict[str, np.ndarray]:
    """Return each named protocol's rows, one for each of `pairs`. Files are scored as they are, without an export."""
    rows: dict[str, list[np.ndarray]] = {name: [] for name in names}
    for pair in pairs:
        for name in names:
            protocol = PROTOCOLS[name]
            exported = protocol.export(*pair) if protocol.export and is_model_output else pair
            rows[name].append(protocol.count_image(*exported, threshold))
    return {name: np.concatenate(items) for name, items in rows.items()}


def compute_scores(rows_by_name: dict[str, np.ndarray]) -> dict[str, ProtocolScores]:
    return {name: PROTOCOLS[name].compute_scores(rows) for name, rows in rows_by_name.items()}


def list_peeking_scores(names: Iterable[str]) -> list[str]:
    return [f"{name}.{score}" for name in names for score in PROTOCOLS[name].peeking_scores]


def describe_scores(scores: dict[str, ProtocolScores] | None) -> dict[str, object]:
    """Return the fields that `scores` add to a JSON result."""
    return {"protocols": scores, "peeking_scores": list_peeking_scores(scores)} if scores else {}


def label_scores(scores: dict[str, ProtocolScores]) -> ProtocolScores:
    """Return flat scores, under labels that mark those whose threshold is chosen on the scored images."""
    return {
        f"{name}.{score}{' (peeks)' if score in PROTOCOLS[name].peeking_scores else ''}": value
        for name, by_score in scores.items()
        for score, value in by_score.items()
    }


def resolve_names(names: Iterable[str]) -> list[str]:
    """Expand `all` and `ALIASES`, and refuse an unknown name."""
    resolved: list[str] = []
    for name in (ALIASES.get(name.lower(), name.lower()) for name in names):
        if name != "all" and name not in PROTOCOLS:
            raise make_unknown_name_error("protocol", name, ["all", *PROTOCOLS, *ALIASES])
        resolved += PROTOCOLS if name == "all" else [name]
    return list(dict.fromkeys(resolved))
