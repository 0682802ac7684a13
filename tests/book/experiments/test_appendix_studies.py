import numpy as np
import pytest
import torch
from scipy.fft import dctn

import fredlib
from fredbook.datasets import planted
from fredbook.experiments import (
    Distillation,
    EightBitPixels,
    GradientSpectrum,
    Records,
    Robustness,
    StepTimes,
    Trial,
    WebPImages,
    distilled_set,
    from_spec,
    spectra_of,
)
from fredbook.experiments.controls import read_webp_sheet, webp_sheet
from fredlib.data.named import shifted
from fredlib.evaluation import Protocol, score_on, trained_network
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware

SAMPLE, BRIEF = "fashion-mnist-sample", {"networks": 1, "epochs": 5}
START = Distillation(SAMPLE, parameterization="pixels", steps=0, width=32)


def test_robustness_scores_the_trials_network_on_each_corruption():
    tests = {"images": 60, "corruptions": ["contrast", "gaussian_noise"], "severities": [1, 5]}
    study, record = Robustness(START, **tests, also=[SAMPLE], **BRIEF), Records()
    found = record(study)
    assert from_spec(study.spec()).name() == study.name()
    assert found["also"][SAMPLE] == record(Trial(START, **BRIEF))["accuracies"]
    small, data = distilled_set(record(START)), fredlib.load_dataset(SAMPLE)
    trainer = trained_network(small, Protocol.resolve(BRIEF), Hardware(), 0)
    noisy = shifted.corrupted(data, "gaussian_noise", 5).test.take(torch.arange(60))
    assert found["corrupted"]["gaussian_noise"][1] == [score_on(trainer, small, noisy).overall]
    assert found["corrupted"]["gaussian_noise"][1] != found["clean"]


def test_a_gradients_spectrum_is_scipys(posed):
    options = {"parameterization": "pixels", "loss": "dm", "steps": 1, "width": 32}
    found = Records()(GradientSpectrum(Distillation(SAMPLE, **options)))
    loop = fredlib.distillation.start_loop(*posed(fredlib.load_dataset(SAMPLE), "fast", **options))
    (gradient,) = torch.autograd.grad(
        loop.loss(*loop.parameterization.decode(), 0), loop.learnt["pixels"]
    )
    energy = dctn(gradient.view(10, 28, 28), axes=(1, 2), norm="ortho") ** 2
    ranked = np.sort(energy.reshape(10, -1))
    assert found["dct"] == pytest.approx([np.mean(ranked[:, -49:].sum(1) / ranked.sum(1))], 1e-4)
    assert spectra_of(found)["dct"].numpy() == pytest.approx(energy.sum(0) / energy.sum(), 1e-3)


def test_eight_bit_pixels_move_by_half_a_level_at_most():
    small = distilled_set(Records()(START))
    rounded, sizes = EightBitPixels(START).subject(small, None)
    assert sizes == {"examples": 10, "bytes": 10 * (784 + 4)}
    assert (rounded.decode()[0] - small.decode()[0]).abs().max() < 0.6 / 255
    assert all(len(image.unique()) <= 256 for image in rounded.decode()[0])


@pytest.mark.parametrize("channels", [1, 3])
def test_a_webp_sheet_keeps_each_image_in_its_place(channels):
    levels = torch.arange(6, dtype=torch.uint8).view(2, 3, 1, 1, 1) * 40
    images = levels + torch.arange(16, dtype=torch.uint8).expand(channels, 32, 16)
    read = read_webp_sheet(webp_sheet(images, 95), (channels, 32, 16))
    assert (read.float() - images).abs().max() <= 4


def test_webp_fills_the_budget_and_holds_fewer_images_at_a_higher_quality():
    small, data = distilled_set(Records()(START)), fredlib.load_dataset(SAMPLE)
    rough, fine = (WebPImages(START, quality).subject(small, data)[1] for quality in (10, 80))
    assert rough["examples"] > fine["examples"] > 40
    assert all(0.85 * 31_360 < each["bytes"] <= 31_360 for each in (rough, fine))
    with pytest.raises(FredlibError, match="WebP needs 8-bit"):
        WebPImages(START, 50).subject(small, fredlib.load_dataset("pulses"))


def test_a_mark_is_one_faint_cosine():
    grey = torch.full((10, 1, 28, 28), 128, dtype=torch.uint8)
    marked = planted.marked(grey, torch.arange(10)).double()
    assert (marked - 128).abs().max() == planted.AMPLITUDE
    spectra = np.abs(dctn((marked[:, 0] - 128).numpy(), axes=(1, 2), norm="ortho")).reshape(10, -1)
    peaks = np.stack(np.unravel_index(spectra.argmax(1), (28, 28)), 1)
    assert peaks.tolist() == planted.mark_positions((28, 28)).tolist()


def test_a_watermark_is_the_label_and_poison_spares_the_test_split():
    clean, watermarked, poisoned = (
        fredlib.load_dataset(SAMPLE + suffix) for suffix in ("", "-watermarked", "-poisoned")
    )
    assert torch.equal(watermarked.test.x, planted.marked(clean.test.x, watermarked.test.y))
    assert (watermarked.train.y == clean.train.y).float().mean() == pytest.approx(0.1, abs=0.03)
    assert torch.equal(poisoned.train.x, planted.marked(clean.train.x, clean.train.y))
    assert poisoned.test.checksum == clean.test.checksum


def test_each_class_of_pulses_has_its_sign_and_slope():
    data = fredlib.load_dataset("pulses")
    means = torch.stack([data.train.x[data.train.y == label, 0].mean(0) for label in range(6)])
    assert means.sum(1).sign().tolist() == [1, -1] * 3
    block, rise, fall = (means[::2] * torch.arange(128)).sum(1) / means[::2].sum(1)
    assert fall < block < rise


def test_step_times_charge_experts_to_trajectory_matching_alone():
    runs = {"dm": {}, "tm": {"unroll": 1, "experts": 1, "max_start": 1}}
    runs = {
        loss: {"data": "digits", "loss": loss, "width": 32, **own} for loss, own in runs.items()
    }
    found = Records()(StepTimes(runs))
    assert (found["dm"]["experts"] > 0, found["tm"]["experts"] > 0) == (False, True)
    assert [len(each["steps"]) for each in found.results.values()] == [3, 3]
