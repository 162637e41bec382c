"""`rgbir import-calibration`"""

from __future__ import annotations

from pathlib import Path

import click

from rgbir_perception.cli.options import PATH, size_option
from rgbir_perception.core.calibration import FORMAT, Calibration, Size
from rgbir_perception.core.calibration_import import (
    WORKING_DISTANCE,
    from_camera_infos,
    from_homography,
    from_points,
)
from rgbir_perception.core.camera_info import CameraInfo, read_camera_info
from rgbir_perception.core.documents import read_mapping
from rgbir_perception.core.kalibr import from_kalibr


@click.command()
@click.option("--kalibr", type=PATH, help="A Kalibr camchain.yaml.")
@click.option("--homography", type=PATH, help="Nine numbers that take thermal pixels to RGB.")
@click.option("--points", type=PATH, help="Lines of thermal_x, thermal_y, rgb_x, rgb_y.")
@click.option("--rgb-info", type=PATH, help="The RGB camera's camera_info file.")
@click.option("--thermal-info", type=PATH, help="The thermal camera's camera_info file.")
@size_option("--rgb-size", "The RGB image's size.")
@size_option("--thermal-size", "The thermal image's size.")
@click.option("--distance", default=WORKING_DISTANCE, help="Metres at which the images coincide.")
@click.option("--rgb-camera", default="", help="Its name in a Kalibr chain, such as cam0.")
@click.option("--thermal-camera", default="", help="Its name in a Kalibr chain.")
@click.option("--inverse", is_flag=True, help="The homography takes RGB pixels to thermal.")
@click.option("--out", type=PATH, required=True, help="The calibration file to make.")
def command(
    kalibr: Path | None,
    homography: Path | None,
    points: Path | None,
    rgb_info: Path | None,
    thermal_info: Path | None,
    rgb_size: Size | None,
    thermal_size: Size | None,
    distance: float,
    rgb_camera: str,
    thermal_camera: str,
    inverse: bool,
    out: Path,
) -> None:
    """Make a calibration file from one that another tool made.

    Give a Kalibr chain, a homography, matched points, or two camera_info files. A homography or
    points need each image's size, or its camera_info, which adds the lens.
    """
    source = kalibr or homography or points
    if sum(map(bool, (kalibr, homography, points))) > 1 or (kalibr and (rgb_info or thermal_info)):
        raise click.UsageError("give one source; a Kalibr chain has its own lenses")
    if inverse and not homography:
        raise click.UsageError("--inverse goes with --homography")
    rgb, thermal = _info(rgb_info), _info(thermal_info)
    if kalibr:
        chain = read_mapping(kalibr, newest_format=FORMAT)
        made = from_kalibr(chain, kalibr, distance, rgb_camera, thermal_camera)
    elif source:
        sizes = _size(rgb_size, rgb, "rgb"), _size(thermal_size, thermal, "thermal")
        lenses = (
            rgb.lens_for(sizes[0]) if rgb else None,
            thermal.lens_for(sizes[1]) if thermal else None,
        )
        if points:
            made = from_points(source, sizes, lenses)
        else:
            made = from_homography(source, sizes, lenses, inverse=inverse)
    elif rgb and thermal:
        made = from_camera_infos(rgb, thermal, distance)
        if not rgb.is_stereo_with(thermal):
            click.echo(
                "These files do not say how the cameras are mounted, and each degree between them "
                f"is {rgb.lens.focal[0] / 57.3:.0f} px. `rgbir calibrate` measures it.",
                err=True,
            )
    else:
        raise click.UsageError(
            "give --kalibr, --homography, --points, or both --rgb-info and --thermal-info"
        )
    made = made.for_sizes(rgb_size, thermal_size).checked(source or "the camera_info files")
    made.write(out)
    click.echo(f"Wrote {out}: {_summary(made)}")


def _info(path: Path | None) -> CameraInfo | None:
    info = read_camera_info(path) if path else None
    if path and not info:
        click.echo(f"{path} is of an uncalibrated camera, and is ignored.", err=True)
    return info


def _size(given: Size | None, info: CameraInfo | None, camera: str) -> Size:
    if size := given or (info.size if info else None):
        return size
    raise click.UsageError(f"give --{camera}-size or --{camera}-info too")


def _summary(made: Calibration) -> str:
    return "thermal {}×{} to RGB {}×{}, from {}.".format(
        *made.thermal_size, *made.rgb_size, made.origin
    )
