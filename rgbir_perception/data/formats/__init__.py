"""Other people's layouts. A new one is a module, and a line here.

Where several recognise a folder, the first is taken.
"""

from rgbir_perception.data.formats import coco, darknet, flir, llvip, m3fd, vedai, voc, yolo
from rgbir_perception.data.formats.contents import LabelFormat, PublicLayout

PUBLIC_LAYOUTS: dict[str, PublicLayout] = {
    "flir": flir,
    "llvip": llvip,
    "m3fd": m3fd,
    "vedai": vedai,
}

LABEL_FORMATS: dict[str, LabelFormat] = {
    "yolo": yolo,
    "yolo-cvat": darknet,
    "voc": voc,
    "coco": coco,
}
