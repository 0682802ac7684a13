import pytest
import torch
from matplotlib.figure import Figure

from fredbook.report.figures import curve, picture


def test_one_wild_pixel_leaves_the_picture_readable_and_the_tensor_untouched():
    image = torch.rand(1, 8, 8)
    image[0, 0, 0] = 50
    before = image.clone()
    shown = picture(image)
    assert torch.equal(shown[1:, :, 0], before[0, 1:])
    assert shown.max() == 1
    assert torch.equal(image, before)


def test_a_curve_shows_each_mean_with_one_deviation():
    ax = Figure().subplots()
    curve(ax, {1: [2.0, 4.0], 10: [5.0, 5.0, 8.0]}, "set")
    line, _, (bars,) = ax.containers[0]
    assert line.get_xydata().tolist() == [[1, 3], [10, 6]]
    ends = [segment[:, 1].tolist() for segment in bars.get_segments()]
    assert ends == [[2, 4], pytest.approx([6 - 2**0.5, 6 + 2**0.5])]
