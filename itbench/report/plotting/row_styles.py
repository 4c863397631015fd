"""One line style for each row of a card, the same in all its figures."""

from weakref import WeakKeyDictionary

from itbench.core.names import Control
from itbench.report.card import Card
from itbench.report.plotting import style
from itbench.report.plotting.style import LineStyle
from itbench.report.rows import COLOURED_GROUPS, Row, RowGroup

_DASHES = ("--", ":", "-.")
_MARKER_FILLS = {Control.UNTRAINED.value: "white", Control.SHUFFLED.value: "#c8c8c8"}
_STYLES_BY_CARD: WeakKeyDictionary[Card, dict[Row, LineStyle]] = WeakKeyDictionary()


def get_row_styles(card: Card) -> dict[Row, LineStyle]:
    """Return a colour for each model, black for real neurons, and grey for an image control."""
    if card not in _STYLES_BY_CARD:
        _STYLES_BY_CARD[card] = _assign_styles(card)
    return _STYLES_BY_CARD[card]


def _assign_styles(card: Card) -> dict[Row, LineStyle]:
    models = card.select_rows(*COLOURED_GROUPS)
    styles = {row: style.get_series_style(index) for index, row in enumerate(models)}
    by_layer = {(row.run, *row.key[:2]): line_style for row, line_style in styles.items()}
    for row in card.select_rows(RowGroup.LEARNING_CONTROLS):  # its model's row may be hidden
        unused = style.get_series_style(len(by_layer))
        line_style = by_layer.setdefault((row.run, *row.key[:2]), unused)
        styles[row] = line_style | {"markerfacecolor": _MARKER_FILLS.get(row.key.control)}
    for group, colour, markers, zorder in (
        (RowGroup.REAL_IT, style.REAL_IT_COLOUR, "*pdh", 3),
        (RowGroup.OTHER_AREAS, style.OTHER_AREA_COLOUR, "8", 3),
        (RowGroup.IMAGE_CONTROLS, style.CONTROL_COLOUR, "x+12|3", 2),
    ):
        for index, row in enumerate(card.select_rows(group)):
            marks = {"marker": markers[index % len(markers)], "linestyle": _DASHES[index % 3]}
            styles[row] = {"color": colour, "linewidth": 0.9, "zorder": zorder, **marks}
    return styles
