"""HTML and SVG as element trees, so that users' text can only ever be text."""

from xml.etree.ElementTree import Element as Element

from sensorplan.terminal import plain


def tag(name: str, /, *children: Element | str, **attributes: str | float) -> Element:
    """Build an element. In an attribute's name `_` stands for `-`, and `cls` for `class`."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else plain(str(value))
        element.set("class" if key == "cls" else key.replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + plain(child)
        else:
            element.text = (element.text or "") + plain(child)
    return element


def svg(width: float, height: float, label: str, *children: Element, cls: str = "") -> Element:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", *children, viewBox=box, role="img", aria_label=label, cls=cls)


def label(x: float, y: float, text: str, anchor: str = "middle", cls: str = "") -> Element:
    return tag("text", text, x=x, y=y, text_anchor=anchor, cls=cls)


def line(x1: float, y1: float, x2: float, y2: float, cls: str) -> Element:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, cls=cls)


def path_of(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
