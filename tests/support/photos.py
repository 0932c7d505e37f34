"""Photos that scikit-image ships, and the real models."""

import functools

import cv2
import numpy as np
import skimage.data

from robomem.models.boxes import box_iou
from robomem.models.library import ModelLibrary

#: Model-labelled boxes.
ASTRONAUT_FACE = (180, 62, 272, 178)
COFFEE_CUP = (170, 18, 412, 300)


@functools.cache
def library():
    return ModelLibrary(fall_back=False)


def photo(name):
    if name == "motorcycle":
        return skimage.data.stereo_motorcycle()[0]
    image = getattr(skimage.data, name)()
    return np.dstack([image] * 3) if image.ndim == 2 else image


def scaled(rgb, scale):
    return cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def iou(first, second):
    return box_iou(np.array(first, dtype=float), np.array([second], dtype=float))[0]
