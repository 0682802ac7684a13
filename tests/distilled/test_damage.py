"""A damaged file gives one message: never a traceback, and no score if it contradicts itself."""

import copy
import random
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import fredlib
from fredlib import FredlibError
from fredlib.runtime.files import pack_tensors, read_tensors

ROOT = Path(__file__).parents[2]
KINDS = {
    "pixels": {"parameterization": "pixels", "zca": True},
    "frequency": {"parameterization": "frequency"},
    "packed": {"parameterization": "packed"},
    "quantised": {"bits": 4, "ipc": 8},
    **{name: {"parameterization": name, "ipc": 4} for name in ("idc", "pca", "addressing")},
    "haba": {"parameterization": "haba", "ipc": 10},
    "table": {"loss": "elbo", "points": 6},
    "regression": {"loss": "elbo", "points": 6, "regression": True},
}
STRANGE = [None, 0, -1, 2.5, 1e39, float("nan"), True, "", "text", [], [[]], {}, [0], ["a"]]


@pytest.fixture(scope="module", params=KINDS)
def sound(request, toy, tmp_path_factory):
    """(a file's path, its header, its tensors, its data)"""
    options, data = {"loss": "dm", "ipc": 2, "width": 8} | KINDS[request.param], toy((3, 8, 8))
    if "points" in options:
        sizes = np.random.default_rng(0).normal(size=30)
        data = pd.DataFrame({"size": sizes, "sort": ["a", "b"] * 15, "y": [0, 1, 2] * 10})
        del options["ipc"]
    path = tmp_path_factory.mktemp("sound") / "set"
    fredlib.distill(data, steps=0, **options).save(path)
    return path, *read_tensors(path, "fredlib"), data


def contradictions(header, tensors):
    """Changes that no sound file has, as (name, header, tensors)."""
    changes = {
        "a class more": {"classes": [*header["classes"], "more"]},
        "twice the classes": {"classes": header["classes"] * 2},
        "a class fewer": {"classes": header["classes"][1:]},
        "classes as one text": {"classes": "abc"[: len(header["classes"])]},
        "a channel more": {"mean": [*header["mean"], 0.0], "std": [*header["std"], 1.0]},
        "other columns": {"settings": header["settings"] | {"columns": ["a"], "categories": None}},
        **{f"std {v}": {"std": [v] * len(header["std"])} for v in (0, -1, float("inf"))},
    }
    for name, value in (("lr", 0), ("lr", None), ("augment", 3), ("width", 0), ("labels", "x")):
        changes[f"{name} {value}"] = {"recipe": header["recipe"] | {name: value}}
    if "fit" in header:
        changes["temperature"] = {"fit": header["fit"] | {"temperature": 0}}
    yield from ((name, header | change, tensors) for name, change in changes.items())
    for name, tensor in tensors.items():
        yield f"no {name}", header, {n: t for n, t in tensors.items() if n != name}
        yield f"empty {name}", header, tensors | {name: torch.atleast_1d(tensor)[:0]}
        if tensor.is_floating_point():
            yield f"NaN in {name}", header, tensors | {name: tensor * torch.nan}
        if name in ("step", "ranges"):
            yield f"negative {name}", header, tensors | {name: -tensor}
        if name == "step":
            yield "a step of 0", header, tensors | {name: 0 * tensor}
        if name == "bounds":
            yield "swapped bounds", header, tensors | {name: tensor.flip(0)}
        if name == "masks":
            bits = np.unpackbits(tensor.numpy(), axis=1)
            bits[0, bits[0].argmax()], bits[1, bits[1].argmin()] = 0, 1
            moved = torch.from_numpy(np.packbits(bits, axis=1))
            yield "a frequency moved to another class", header, tensors | {name: moved}
        if tensor.dim() and len(tensor) == len(header["classes"]):
            yield f"a class cut from {name}", header, tensors | {name: tensor[1:]}


def test_a_file_that_contradicts_itself_is_refused(sound):
    path, header, tensors, _ = sound
    accepted = []
    for name, *parts in contradictions(header, tensors):
        path.write_bytes(pack_tensors("fredlib", *parts))
        try:
            fredlib.load_distilled(path)
            accepted.append(name)
        except FredlibError as error:
            assert str(path) in str(error) and "\n" not in str(error)
    assert accepted == []


def test_any_wrong_bit_is_refused(sound):
    path, header, tensors, _ = sound
    content = pack_tensors("fredlib", header, tensors)
    assert header["crc"] == f"{zlib.crc32(content.replace(header['crc'].encode(), b'0' * 8)):08x}"
    draw = random.Random(0)
    around_the_checksum = range(30, 62)
    for at in [*around_the_checksum, *draw.sample(range(len(content)), 40)]:
        wrong = bytearray(content)
        wrong[at] ^= 1 << draw.randrange(8)
        path.write_bytes(wrong)
        with pytest.raises(FredlibError):
            fredlib.load_distilled(path)


def test_a_wrong_bit_in_a_checkpoint_is_refused(toy, tmp_path):
    options = {"loss": "dm", "steps": 2, "width": 8, "checkpoint": tmp_path / "run"}
    fredlib.distill(toy(), until=1, **options)
    content = bytearray((tmp_path / "run").read_bytes())
    content[-40] ^= 1
    (tmp_path / "run").write_bytes(content)
    with pytest.raises(FredlibError, match="does not match its checksum"):
        fredlib.distill(toy(), **options)


def damaged(header, tensors, draw):
    """The file with one value of its header, or one tensor, changed at random."""
    header, name = copy.deepcopy(header), draw.choice(sorted(tensors))
    if draw.random() < 0.3:
        tensor = torch.atleast_1d(tensors[name])
        axis = draw.randrange(tensor.dim())
        forms = [tensor.narrow(axis, 0, draw.randrange(tensor.shape[axis])), tensor.flatten()]
        forms += [tensor[None], tensor.double(), tensor.long(), torch.cat([tensor] * 2, axis)]
        return pack_tensors("fredlib", header, tensors | {name: draw.choice(forms)})
    holder, key = header, draw.choice(sorted(header))
    while isinstance(inner := holder[key], dict | list) and inner and draw.random() < 0.75:
        holder, key = (
            inner,
            draw.choice(sorted(inner) if type(inner) is dict else range(len(inner))),
        )
    holder[key] = draw.choice(STRANGE)
    if draw.random() < 0.2:
        del holder[key]
    return pack_tensors("fredlib", header, tensors)


def test_any_damage_gives_one_message_or_a_set_that_works(sound, tmp_path):
    (path, header, tensors, data), refused = sound, 0
    for seed in range(40):
        path.write_bytes(damaged(header, tensors, random.Random(f"{header['form']} {seed}")))
        try:
            small = fredlib.load_distilled(path)
            small.export(tmp_path / f"{seed}.{'csv' if 'fit' in header else 'npz'}")
            model = "gp" if "fit" in header and seed % 2 else None
            scores = fredlib.evaluate(small, data, networks=1, epochs=1, model=model)
        except FredlibError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert np.isfinite(scores.mean) and small.decode()[0].isfinite().all(), seed
    assert refused >= 15


@pytest.mark.parametrize("points", [3, 6])
def test_a_set_that_is_stored_in_one_row_is_sound(toy, tmp_path, points):
    small = fredlib.distill(toy(), "pixels", "kip", points=points, steps=0)
    small.save(tmp_path / "set")
    assert fredlib.load_distilled(tmp_path / "set").checksum == small.checksum


def test_two_classes_cut_to_one_are_refused(toy, tmp_path):
    fredlib.distill(toy(sizes=(9, 9)), "pixels", ipc=2, steps=0).save(tmp_path / "set")
    header, tensors = read_tensors(tmp_path / "set", "fredlib")
    cut = pack_tensors("fredlib", header, {"pixels": tensors["pixels"][:1]})
    (tmp_path / "set").write_bytes(cut)
    with pytest.raises(FredlibError, match="do not match its classes"):
        fredlib.load_distilled(tmp_path / "set")


def test_every_committed_file_is_sound_and_saves_to_the_same_bytes():
    folders = ROOT / "book" / "results", ROOT / "tests" / "fixtures"
    paths = [path for folder in folders for path in folder.rglob("*.safetensors")]
    sets = [path for path in paths if b'"fredlib":' in path.read_bytes()[:99]]
    assert len(sets) > 40
    for path in sets:
        assert fredlib.load_distilled(path).to_bytes() == path.read_bytes(), path
