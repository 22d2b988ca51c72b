"""Where to draw each node of a tree or DAG, by Sugiyama's layered method."""

from collections import defaultdict
from collections.abc import Iterable

from fast_sugiyama import from_edges
from pydantic import BaseModel, Field

from app.errors import Invalid
from ensembles import MemberView

MAX_NODES = 5_000
# The library places nodes at whole numbers, so a step of 2 lets a parent stand midway between its children.
_STEP = 2
_MOST_LOOSE_ROWS = 24


class Place(BaseModel):
    column: int = Field(description="0 for the root. A child is further right than all its parents.")
    row: float = Field(description="From 0. The nodes of one column are at least 1 apart.")


class Layout(MemberView):
    places: dict[int, Place] = Field(description="By node id.")


def lay_out(view: MemberView) -> Layout:
    if len(view.nodes) > MAX_NODES:
        raise Invalid(
            f"A drawing holds at most {MAX_NODES:,} nodes, and this depth has {len(view.nodes):,}. "
            "Ask for less depth, and open the nodes that interest you.",
            field="depth",
        )
    # Nodes are numbered breadth first, so that those already drawn keep their order when another is opened.
    numbers = {node.id: number for number, node in enumerate(view.nodes)}
    edges = [
        (numbers[node.id], numbers[child])
        for node in view.nodes
        if node.kind == "split"
        for child in dict.fromkeys([node.yes, node.no])
    ]
    points: dict[int | str, tuple[float, float]] = {0: (0, 0)}
    if edges:
        [(placed, *_)] = from_edges(edges, vertex_spacing=_STEP, ranking_type="up", transpose=False)
        points.update(placed)
    # The library draws from the top down, with the first child on the right.
    root_height, greatest_x = points[0][1], max(x for x, _ in points.values())
    places = {}
    for node_id, number in numbers.items():
        x, height = points[number]
        places[node_id] = Place(column=round((root_height - height) / _STEP), row=(greatest_x - x) / _STEP)
    if max(place.row for place in places.values()) > _MOST_LOOSE_ROWS:
        _pack(places.values())
    return Layout(**dict(view), places=places)


def _pack(places: Iterable[Place]) -> None:
    """Close up each column around the middle, in its order. Else the top of a large drawing is all gaps."""
    columns = defaultdict(list)
    for place in sorted(places, key=lambda place: place.row):
        columns[place.column].append(place)
    tallest = max(map(len, columns.values()))
    for column in columns.values():
        for position, place in enumerate(column):
            place.row = position + (tallest - len(column)) / 2
