"""Draw a flow diagram in Word's own shapes, so that its authors can edit the text."""

from html import escape
from typing import Any

from docx.oxml import parse_xml

from sensspec.output.flow_layout import PADDING, FlowLayout, PlacedBox, Stroke
from sensspec.output.model import FlowChart
from sensspec.output.text import escape_controls, isolate_rtl

_UNITS_PER_INCH = 914_400
_GROUP = "http://schemas.microsoft.com/office/word/2010/wordprocessingGroup"
_NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "wpg": _GROUP,
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
}


def diagram(chart: FlowChart, title: str, number: int, style: str) -> Any:
    """Return the drawing for a run of text. `style` is the ID of the style of its paragraphs."""
    layout = FlowLayout(chart, escape_controls)
    shapes = [*map(_stroke, layout.strokes), *(_box(each, style) for each in layout.boxes)]
    size = _size(layout.width, layout.height)
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())
    return parse_xml(
        f'<w:drawing {declared}><wp:inline distT="0" distB="0" distL="0" distR="0">'
        f'<wp:extent {size}/><wp:docPr id="{number}" name="Diagram {number}" '
        f'descr="{escape(title)}"/><a:graphic><a:graphicData uri="{_GROUP}"><wpg:wgp>'
        f'<wpg:cNvGrpSpPr/><wpg:grpSpPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/>'
        f'<a:chOff x="0" y="0"/><a:chExt {size}/></a:xfrm></wpg:grpSpPr>{"".join(shapes)}'
        "</wpg:wgp></a:graphicData></a:graphic></wp:inline></w:drawing>"
    )


def _units(inches: float) -> int:
    return round(inches * _UNITS_PER_INCH)


def _size(width: float, height: float) -> str:
    return f'cx="{_units(width)}" cy="{_units(height)}"'


def _outline(kind: str, left: float, top: float, width: float, height: float, pen: str) -> str:
    return (
        f'<wps:spPr><a:xfrm><a:off x="{_units(left)}" y="{_units(top)}"/>'
        f'<a:ext {_size(width, height)}/></a:xfrm><a:prstGeom prst="{kind}"><a:avLst/>'
        '</a:prstGeom><a:noFill/><a:ln w="9525"><a:solidFill><a:srgbClr val="000000"/>'
        f"</a:solidFill>{pen}</a:ln></wps:spPr>"
    )


def _stroke(stroke: Stroke) -> str:
    (left, top), (right, bottom) = stroke.start, stroke.end
    head = '<a:tailEnd type="triangle"/>' if stroke.is_arrow else ""
    outline = _outline("line", left, top, right - left, bottom - top, head)
    return f"<wps:wsp><wps:cNvCnPr/>{outline}<wps:bodyPr/></wps:wsp>"


def _box(box: PlacedBox, style: str) -> str:
    paragraphs = (
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r>'
        f"{'<w:rPr><w:b/></w:rPr>' if each.is_heading else ''}"
        f"<w:t>{escape(isolate_rtl(each.text))}</w:t></w:r></w:p>"
        for each in box.paragraphs
    )
    outline = _outline("rect", *box[:4], '<a:prstDash val="dash"/>' if box.is_lost else "")
    return (
        f'<wps:wsp><wps:cNvSpPr txBox="1"/>{outline}<wps:txbx><w:txbxContent>'
        f'{"".join(paragraphs)}</w:txbxContent></wps:txbx><wps:bodyPr wrap="square" '
        f'lIns="{_units(PADDING)}" tIns="0" rIns="{_units(PADDING)}" bIns="0" anchor="ctr">'
        "<a:noAutofit/></wps:bodyPr></wps:wsp>"
    )
