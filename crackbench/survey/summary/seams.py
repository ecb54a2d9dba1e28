"""Join the pieces of a crack that crosses the windows of a raster."""

from collections import defaultdict
from collections.abc import Sequence

from crackbench.survey.geometry.transforms import transform_points
from crackbench.survey.summary.rows import MeasuredPhoto, PieceIndex

MAX_SEAM_OFFSET = 6  # Pixels. Adjacent windows overlap, so they find nearly the same centre line.


def group_pieces(photos: Sequence[MeasuredPhoto]) -> list[list[PieceIndex]]:
    """Return the pieces of each whole crack, longest crack first."""
    pieces = {
        (index, number): piece
        for index, photo in enumerate(photos)
        for number, piece in enumerate(photo.findings.cracks)
    }
    indices = list(pieces)
    labels: Sequence[int] = range(len(indices))
    if len(photos) > 1 and pieces:
        import shapely
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        lines = [
            shapely.MultiLineString([transform_points(photos[index].to_file, line) for line in piece.lines])
            for (index, _), piece in pieces.items()
        ]
        first, second = shapely.STRtree(lines).query(lines, "dwithin", MAX_SEAM_OFFSET)
        is_seam = [indices[one][0] != indices[other][0] for one, other in zip(first, second, strict=True)]
        graph = coo_array((is_seam, (first, second)), shape=(len(lines),) * 2)
        graph.eliminate_zeros()
        labels = connected_components(graph)[1]
    groups = defaultdict(list)
    for label, piece_index in zip(labels, indices, strict=True):
        groups[label].append(piece_index)
    return sorted(groups.values(), key=lambda group: -sum(pieces[index].crack.length for index in group))
