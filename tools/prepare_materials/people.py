"""Model-labelled cut-outs of people: DETR finds them, and SAM 2.1 outlines them."""

import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection, Sam2Model, Sam2Processor

from leftbehind.training.precision import mixed_precision
from leftbehind.vision.types import Mask, Picture

DETECTOR = "facebook/detr-resnet-50"
SEGMENTER = "facebook/sam2.1-hiera-tiny"


class PeopleFinder:
    def __init__(self) -> None:
        self._detector_input = AutoImageProcessor.from_pretrained(
            DETECTOR, size={"shortest_edge": 400, "longest_edge": 666}
        )
        self._detector = AutoModelForObjectDetection.from_pretrained(DETECTOR)
        self._segmenter_input = Sam2Processor.from_pretrained(SEGMENTER)
        self._segmenter = Sam2Model.from_pretrained(SEGMENTER)

    @torch.inference_mode()
    @mixed_precision(torch.device("cpu"))
    def masks(self, picture: Picture) -> list[Mask]:
        found = self._detector(**self._detector_input(picture, return_tensors="pt"))
        found.logits, found.pred_boxes = found.logits.float(), found.pred_boxes.float()
        (things,) = self._detector_input.post_process_object_detection(
            found, threshold=0.9, target_sizes=[picture.shape[:2]]
        )
        boxes = things["boxes"][things["labels"] == self._detector.config.label2id["person"]]
        if not len(boxes):
            return []
        prompt = self._segmenter_input(picture, input_boxes=[boxes.tolist()], return_tensors="pt")
        logits = self._segmenter(**prompt, multimask_output=False).pred_masks.float()
        (masks,) = self._segmenter_input.post_process_masks(logits, prompt["original_sizes"])
        return [np.asarray(mask[0]) for mask in masks]
