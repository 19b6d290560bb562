"""Resampling by OpenCV and Pillow, and the cameras' ops from their papers and standards."""

from types import SimpleNamespace

import cv2
import numpy as np
import scipy.ndimage
from PIL import Image

OPENCV_METHODS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
    "lanczos": cv2.INTER_LANCZOS4,
}
PILLOW_METHODS = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "area": Image.Resampling.BOX,
    "lanczos": Image.Resampling.LANCZOS,
}
OPENCV_MODES = {
    "constant": cv2.BORDER_CONSTANT,
    "nearest": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "mirror": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
LUMA_SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}

# Figure 2 of Malvar, He and Cutler (2004): green at red or blue; at green, the colour of
# its row; and blue at red, or red at blue.
# fmt: off
MALVAR = np.array([
    [[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1], [0, 0, 2, 0, 0], [0, 0, -1, 0, 0]],
    [[0, 0, .5, 0, 0], [0, -1, 0, -1, 0], [-1, 4, 5, 4, -1], [0, -1, 0, -1, 0], [0, 0, .5, 0, 0]],
    [[0, 0, -3, 0, 0], [0, 4, 0, 4, 0], [-3, 0, 12, 0, -3], [0, 4, 0, 4, 0], [0, 0, -3, 0, 0]],
]) / [[[8]], [[8]], [[16]]]
BILINEAR = np.array([
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]],
    [[0, 0, 0], [2, 0, 2], [0, 0, 0]],
    [[1, 0, 1], [0, 0, 0], [1, 0, 1]],
]) / 4
# fmt: on


def as_float(x):
    return np.asarray(x).astype(np.result_type(x, np.float32))


def each_plane(change, x, axes):
    planes = np.moveaxis(as_float(x), axes, (-2, -1))
    changed = np.array([change(each.copy()) for each in planes.reshape(-1, *planes.shape[-2:])])
    return np.moveaxis(changed.reshape(planes.shape[:-2] + changed.shape[1:]), (-2, -1), axes)


def resize(x, size, method="linear", axes=(0, 1), antialias=False):
    def change(plane):
        if antialias:
            resized = Image.fromarray(np.float32(plane)).resize(size[::-1], PILLOW_METHODS[method])
            return np.asarray(resized, plane.dtype)
        return cv2.resize(plane, size[::-1], interpolation=OPENCV_METHODS[method])

    size = tuple(map(int, size))
    return each_plane(change, x, axes)


def warped(warp, x, second, third, method="linear", mode="constant", cval=0, axes=(0, 1)):
    how = {"interpolation" if warp is cv2.remap else "flags": OPENCV_METHODS[method]}
    how |= {"borderMode": OPENCV_MODES[mode], "borderValue": cval}

    def change(plane):
        if mode == "mirror":  # OpenCV 5.0 never returns from mirroring a single row or column
            plane = np.tile(plane, [2 if extent == 1 else 1 for extent in plane.shape])
        return warp(plane, second, third, **how)

    return each_plane(change, x, axes)


def warp_affine(x, matrix, size, *more, **named):
    return warped(cv2.warpAffine, x, np.float64(matrix), size[::-1], *more, **named)


def warp_perspective(x, matrix, size, *more, **named):
    return warped(cv2.warpPerspective, x, np.float64(matrix), size[::-1], *more, **named)


def remap(x, map_x, map_y, *more, **named):
    return warped(cv2.remap, x, np.float32(map_x), np.float32(map_y), *more, **named)


def demosaic(x, pattern="RGGB", method="bilinear"):
    x = as_float(x)
    green, in_row, diagonal = MALVAR if method == "malvar" else BILINEAR
    row, column = np.indices(x.shape[-2:]) % 2
    letters = np.reshape(list(pattern), (2, 2))
    own, beside = letters[row, column], letters[row, 1 - column]

    def filtered(weights):
        return scipy.ndimage.correlate(x, weights, mode="mirror", axes=(-2, -1))

    def red_or_blue(colour):
        at_green = np.where(beside == colour, filtered(in_row), filtered(in_row.T))
        return np.where(own == colour, x, np.where(own == "G", at_green, filtered(diagonal)))

    greens = np.where(own == "G", x, filtered(green))
    return np.stack([red_or_blue("R"), greens, red_or_blue("B")], -1)


def pack_mipi(samples, bits):
    """CSI-2 sends a group's high bytes, then its low bits, with the lowest bit of all first."""
    groups = samples.reshape(*samples.shape[:-1], -1, 2 if bits == 12 else 4)
    low_bits = (groups[..., None] >> np.arange(bits - 8) & 1).reshape(*groups.shape[:-1], -1)
    parts = [groups >> bits - 8, np.packbits(low_bits, -1, "little")]
    return np.concatenate(parts, -1).astype(np.uint8).reshape(*samples.shape[:-1], -1)


def unpack_mipi(x, bits):
    count = 2 if bits == 12 else 4
    groups = x.reshape(*x.shape[:-1], -1, count * bits // 8)
    low_bits = np.unpackbits(groups[..., count:], -1, bitorder="little")
    low = low_bits.reshape(*groups.shape[:-1], count, -1) @ 2 ** np.arange(bits - 8)
    samples = np.uint16(groups[..., :count]) * 2 ** (bits - 8) + np.uint16(low)
    return samples.reshape(*x.shape[:-1], -1)


def ycbcr_matrix(standard, full_range):
    """The codes are this matrix times red, green and blue, plus this offset."""
    red, blue = LUMA_SHARES[standard]
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    if full_range:
        return rows, [0, 128, 128]
    return rows * [[219], [224], [224]] / 255, [16, 128, 128]


def nv12_codes(x, standard="bt709", full_range=False):
    """Before rounding."""
    matrix, offset = ycbcr_matrix(standard, full_range)
    codes = x[..., :3] @ matrix.T + offset
    padding = [(0, 0)] * (x.ndim - 3) + [(0, x.shape[-3] % 2), (0, x.shape[-2] % 2), (0, 0)]
    even = np.pad(codes[..., 1:], padding, "edge")
    uv = sum(even[..., down::2, across::2, :] for down in (0, 1) for across in (0, 1)) / 4
    return codes[..., 0].clip(0, 255), uv.clip(0, 255)


def rgb_to_nv12(x, *more, **named):
    y, uv = (np.uint8(np.rint(plane)) for plane in nv12_codes(x, *more, **named))
    return SimpleNamespace(y=y, uv=uv)


def nv12_to_rgb(y, uv, standard="bt709", full_range=False):
    matrix, offset = ycbcr_matrix(standard, full_range)
    chroma = uv.repeat(2, -3).repeat(2, -2)[..., : y.shape[-2], : y.shape[-1], :]
    codes = np.concatenate([y[..., None], chroma], -1)
    rgb = (np.float64(codes) - offset) @ np.linalg.inv(matrix).T
    return rgb.clip(0, 255).astype(as_float(y).dtype)
