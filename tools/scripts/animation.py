"""The README's animation: frames of one run of the demo, with a caption under each."""

import asyncio
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from camera import Camera, camera_on
from frame_picture import MARGIN, Frame, as_png
from PIL import Image, ImageDraw, ImageFont

from muster.cockpit.scene import TIME_TO_NOTICE
from muster.store.store import Store

_SIZE = (116, 32)  # GitHub shrinks a wider one until it is hard to read
_EXACT_COLOURS = 64
_CAPTION_HEIGHT = 52
_CAPTION_GROUND, _CAPTION_INK = "#2b3153", "#ffffff"


class Shot(NamedTuple):
    frame: Frame
    caption: str
    seconds: float


class Film:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.shots: list[Shot] = []

    async def hold(self, seconds: float, caption: str, *texts: str) -> None:
        """Once the screen shows all the `texts`."""
        self.shots.append(Shot(await self.camera.frame_with(*texts), caption, seconds))

    async def speed_through(self, seconds: float, caption: str, *until: str) -> None:
        """The film is as long on a slow machine as on a fast one."""
        frames = []

        def take() -> bool:
            frames.append(self.camera.frame())
            return all(text in frames[-1].text() for text in until)

        await self.camera.until(take, every=0.3)
        number = min(len(frames), round(seconds * 4))
        picked = (frames[n * len(frames) // number] for n in range(number))
        self.shots += (Shot(frame, f"{caption} (sped up)", seconds / number) for frame in picked)

    async def approve(self) -> None:
        await asyncio.sleep(TIME_TO_NOTICE)  # or the desk refuses, as nobody could have read it
        await self.camera.press("a")
        await self.camera.frame_with("Approved")


async def record(store: Store) -> list[Shot]:
    async with camera_on(store, _SIZE) as camera:
        film = Film(camera)
        await camera.frame_with("Editing billing", "Step:")
        at_work = "make demo: scripted agents at work, with scripted costs"
        await film.speed_through(3.5, at_work, "The gate is red")
        await film.hold(
            2, "Bottom left: a red gate sends Ada's work back to her", "The gate is red"
        )
        await film.speed_through(1.5, at_work, "5 need you")

        asks = "An agent asks. Press ! to go there, and t to answer"
        await camera.press("exclamation_mark")
        await film.hold(1, asks, "t answers")
        await camera.press("t")
        await film.hold(1.2, asks, "Your answer")
        await camera.press("3", "0")
        await film.hold(0.7, asks)
        await camera.press("enter")

        await camera.select("23", view="3")
        await camera.press("tab", "right_square_bracket", *["right_curly_bracket"] * 2)
        await film.hold(
            4, "A second revision, with its reviewer's comment. Press a to merge", "Use >="
        )
        await film.approve()

        await camera.select("24", view="3")
        await film.hold(2.5, "The gate that was red is green now", "The gate failed", "Gate passed")

        await camera.select("26", view="3")
        await film.hold(2.5, "A proposed plan starts only when you approve it", "Proposes 3")
        await film.approve()

        await camera.until(lambda: camera.status("23") == "done")
        await camera.press("5")
        await film.hold(2.5, "What got done, and its scripted cost", "Cost a day", "Activity")
    return film.shots


def _picture(shot: Shot) -> Image.Image:
    screen = Image.open(BytesIO(as_png(shot.frame)))
    picture = Image.new("RGB", (screen.width, screen.height + _CAPTION_HEIGHT), _CAPTION_GROUND)
    picture.paste(screen)
    font = ImageFont.truetype("DejaVuSansMono-Bold.ttf", 22)
    start = (2 * MARGIN, screen.height + _CAPTION_HEIGHT // 2)
    ImageDraw.Draw(picture).text(start, shot.caption, _CAPTION_INK, font, anchor="lm")
    return picture


def _palette(picture: Image.Image) -> Image.Image:
    """The commonest colours are kept exactly, or the dark grounds of a diff would merge."""
    commonest = sorted(picture.getcolors(2**24), reverse=True)[:_EXACT_COLOURS]
    palette = picture.quantize(255 - _EXACT_COLOURS, Image.Quantize.MAXCOVERAGE)
    palette.putpalette([part for _, colour in commonest for part in colour] + palette.getpalette())
    return palette


def save_gif(shots: list[Shot], path: Path) -> None:
    """With one palette and no dithering, what stays on screen is stored only once."""
    pictures = [_picture(shot) for shot in shots]
    width, height = pictures[0].size
    strip = Image.new("RGB", (width, height * len(pictures)))
    for number, picture in enumerate(pictures):
        strip.paste(picture, (0, number * height))
    strip = strip.quantize(palette=_palette(strip), dither=Image.Dither.NONE)
    first, *rest = (strip.crop((0, y, width, y + height)) for y in range(0, strip.height, height))
    durations = [round(shot.seconds * 100) * 10 for shot in shots]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
