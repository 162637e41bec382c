"""Non-maximum suppression, class by class."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from rgbir_perception.core.detections import Detections, overlaps

MAX_BOXES = 300
IOU_THRESHOLD = 0.6


def suppress(
    candidates: Detections, iou_threshold: float = IOU_THRESHOLD, max_boxes: int = MAX_BOXES
) -> Detections:
    """The best boxes first, without those that overlap a better one of their class."""
    if not len(candidates):
        return candidates
    ranked = candidates[np.argsort(-candidates.scores, kind="stable")]
    corners = ranked.xyxy.astype(np.float64)
    # Each class is moved to a region of its own, where it meets no other.
    apart = ranked.class_ids[:, None] * (np.ptp(corners) + 1)
    xywh = np.hstack([corners[:, :2] + apart, corners[:, 2:] - corners[:, :2]])
    # Worse candidates never change the fate of better ones, so they wait until they are needed.
    considered = 4 * max_boxes
    while True:
        boxes = xywh[:considered].tolist()
        kept = cv2.dnn.NMSBoxes(boxes, [1.0] * len(boxes), 0.0, iou_threshold)
        if len(kept) >= max_boxes or considered >= len(ranked):
            return ranked[np.asarray(kept, np.int64).ravel()[:max_boxes]]
        considered *= 4


def averaged(kept: Detections, candidates: Detections, iou_threshold: float) -> Detections:
    """Each kept box as the mean of the candidates that it stands for, by their squared scores.

    Which of an object's anchors wins is chance, so the winner's own box jumps between frames.
    """
    xyxy = kept.xyxy.copy()
    for class_id in np.unique(kept.class_ids):
        ours, voters = kept.class_ids == class_id, candidates[candidates.class_ids == class_id]
        alike = overlaps(xyxy[ours], voters.xyxy) >= min(iou_threshold, 0.999)
        weights = alike * (voters.scores.astype(np.float64) ** 2 + 1e-30)
        xyxy[ours] = np.einsum("kn,nc->kc", weights, voters.xyxy) / weights.sum(1, keepdims=True)
    return replace(kept, xyxy=xyxy)
