"""For a network that begins by stacking its two images, OpenVINO is given them stacked.

Its own way goes through planes and back, and takes three times as long.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import openvino

from rgbir_perception.inference.runtimes.base import Inputs

_PAIR = "pair"
"""The name of the input, 1×H×W×4, that replaces `rgb` and `thermal`."""

_ALIKE_FOR_EVERY_CHANNEL = ("Transpose", "Convert", "FakeQuantize")


def taking_pair(model: Any) -> Any:
    """Of a model whose size is fixed. One that does not begin so comes back as it is."""
    rgb, thermal, least_logit = (model.input(name) for name in Inputs._fields)
    images = [_as_prepared(rgb), _as_prepared(thermal)]
    stack = _only_reader(images[0])
    if not (
        stack
        and stack.get_type_name() == "Concat"
        and stack.get_axis() == 1
        and stack.input_values() == images
        and _only_reader(images[1])
    ):
        return model
    pair = openvino.opset13.parameter([*list(rgb.shape)[:3], 4], np.uint8, name=_PAIR)
    # The colour image's steps now serve both.
    for old, new in ((stack.output(0), images[0]), (rgb, pair.output(0))):
        for reader in old.get_target_inputs():
            reader.replace_source_output(new)
    stacked = openvino.Model(model.get_results(), [pair, least_logit.get_node()])
    stacked.validate_nodes_and_infer_types()
    return stacked


def feeder(request: Any) -> Callable[[Inputs], dict[str, Any]]:
    """Gives what `request.infer` takes. A pair is stacked straight into the request's memory."""
    if not any(_PAIR in port.names for port in request.model_inputs):
        return Inputs._asdict
    pair, least_logit = request.get_tensor(_PAIR).data[0], request.get_tensor("least_logit").data

    def feed(inputs: Inputs) -> dict[str, Any]:
        cv2.cvtColor(inputs.rgb[0], cv2.COLOR_RGB2RGBA, pair)
        pair[..., 3], least_logit[:] = inputs.thermal[0, ..., 0], inputs.least_logit
        return {}

    return feed


def _as_prepared(image: Any) -> Any:
    """After the steps that make an image ready for a convolution."""
    while (reader := _only_reader(image)) and reader.get_type_name() in _ALIKE_FOR_EVERY_CHANNEL:
        image = reader.output(0)
    return image


def _only_reader(tensor: Any) -> Any:
    readers = tensor.get_target_inputs()
    return readers.pop().get_node() if len(readers) == 1 else None
