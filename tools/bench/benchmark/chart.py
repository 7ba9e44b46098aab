"""An SVG bar chart of each peer's time as a multiple of genc's."""

from __future__ import annotations

from xml.etree import ElementTree

from tools.bench.benchmark.results import BEST_MALLOC, Results, Table

CHARTED = ("tuning-leak", "held-out-leak", "tuning-free", "held-out-free", "programs", "api")
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, MARGIN = 430, 100, 260, 21, 18
GENC_COLOUR, PEER_COLOUR, TEXT_COLOUR = "#1a66c2", "#aab2bd", "#1f2328"

Panel = tuple[str, dict[str, float]]  # a title, and the length of each bar


def panel_of(table: Table) -> Panel:
    means = {o: table.mean(o, "time_s") for o in table.others() if o != BEST_MALLOC}
    bars = {table.reference: 1.0} | {name: 1 / mean for name, mean in means.items() if mean}
    return table.title, dict(sorted(bars.items(), key=lambda bar: bar[1]))


def add(svg: ElementTree.Element, tag: str, text: str = "", **attributes: float | str) -> None:
    shown = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    ElementTree.SubElement(svg, tag, shown).text = text


def draw_panel(svg: ElementTree.Element, panel: Panel, x: int, y: int) -> None:
    title, bars = panel
    add(svg, "text", title, x=x, y=y + 14, font_weight="bold")
    for name, value in bars.items():
        y += ROW_HEIGHT
        width = round(BAR_WIDTH * value / max(bars.values()))
        add(svg, "text", name, x=x + LABEL_WIDTH - 8, y=y + 15, text_anchor="end")
        add(svg, "rect", x=x + LABEL_WIDTH, y=y + 3, width=width, height=ROW_HEIGHT - 5, rx=2,
            fill=GENC_COLOUR if name == "genc" else PEER_COLOUR)
        add(svg, "text", f"{value:.2f}", x=x + LABEL_WIDTH + width + 6, y=y + 15)


def render(results: Results) -> str:
    tables = {table.name: table for table in results.tables}
    panels = [panel_of(tables[name]) for name in CHARTED if name in tables]
    panels = [panel for panel in panels if len(panel[1]) > 1]
    if not panels:
        raise ValueError(f"nothing to chart: it needs one of {', '.join(CHARTED)}, with a peer")
    caption = "Run time as a multiple of genc's (geometric mean; shorter is better)"
    svg = ElementTree.Element("svg", {
        "xmlns": "http://www.w3.org/2000/svg", "role": "img", "fill": TEXT_COLOUR,
        "font-family": "Helvetica, Arial, sans-serif", "font-size": "13",
    })
    add(svg, "title", caption)
    add(svg, "rect", width="100%", height="100%", fill="white")
    add(svg, "text", caption, x=MARGIN, y=MARGIN + 12, font_size=16, font_weight="bold")
    y = MARGIN + 30
    for first in range(0, len(panels), 2):
        pair = panels[first:first + 2]
        for column, panel in enumerate(pair):
            draw_panel(svg, panel, MARGIN + column * PANEL_WIDTH, y)
        y += (1 + max(len(bars) for _, bars in pair)) * ROW_HEIGHT + MARGIN
    width = 2 * PANEL_WIDTH + MARGIN
    svg.attrib |= {"width": str(width), "height": str(y), "viewBox": f"0 0 {width} {y}"}
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
