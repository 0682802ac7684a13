"""Invertible frequency transforms of the last one, two or three axes.

Coefficients keep the shape of the signal. All but `dct-unnormalised` preserve length, which is what
makes a coefficient's variance a share of the image's variance.
"""

import functools
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import pywt
import torch
import torch_dct
from torch import Tensor

from fredlib.runtime.errors import FredlibError, unknown

# A transform's matrix grows with the square of the side.
LONGEST_DCT_MATRIX = 1024
LONGEST_WAVELET_SIDE = 4096


class Transform(ABC):
    """A linear map between signals of shape `(..., *sides)` and coefficients of that shape."""

    #: Real numbers needed to store one coefficient.
    parts = 1
    #: Typical length of the coefficients of a unit-length signal.
    gain = 1.0

    def __init__(self, sides: Sequence[int]) -> None:
        if not 1 <= len(sides) <= 3:
            raise FredlibError(f"a frequency transform needs 1 to 3 spatial axes, not {len(sides)}")
        self.sides = tuple(sides)
        self.axes = tuple(range(-len(sides), 0))

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor:
        """Signals to coefficients."""

    @abstractmethod
    def inverse(self, coefficients: Tensor) -> Tensor:
        """Coefficients to real signals."""

    def frequencies(self) -> Tensor:
        """`(axes, *sides)`: each coefficient's frequency along each axis, where 1 is Nyquist's."""
        along = [self._axis_frequencies(side) for side in self.sides]
        return torch.stack(torch.meshgrid(*along, indexing="ij"))

    def _axis_frequencies(self, side: int) -> Tensor:
        return torch.arange(side, dtype=torch.float64) / side


class DCT(Transform):
    """DCT-II: F[u] = s(u) Σ_a x[a] cos(π u (a + 1/2) / N) along each axis.

    Orthonormal: s(0) = sqrt(1/N), else sqrt(2/N). Unnormalised, as in FreD's official code: s = 2.
    """

    def __init__(self, sides: Sequence[int], orthonormal: bool = True) -> None:
        super().__init__(sides)
        self.orthonormal = orthonormal
        self.gain = 1.0 if orthonormal else math.sqrt(math.prod(2 * side for side in sides))

    def forward(self, x: Tensor) -> Tensor:
        return self._multiply(x, inverse=False)

    def inverse(self, coefficients: Tensor) -> Tensor:
        return self._multiply(coefficients, inverse=True)

    def _multiply(self, x: Tensor, inverse: bool) -> Tensor:
        for axis, side in zip(self.axes, self.sides, strict=True):
            if side <= LONGEST_DCT_MATRIX:
                matrix = _dct_matrix(side, self.orthonormal, inverse, x.dtype, x.device)
                x = _along(axis, x, matrix)
            else:
                x = _fft_dct(x.movedim(axis, -1), self.orthonormal, inverse).movedim(-1, axis)
        return x


class ComplexDFT(Transform):
    """The unitary DFT as the paper stores it: every kept bin costs two numbers."""

    parts = 2

    def forward(self, x: Tensor) -> Tensor:
        return torch.fft.fftn(x, dim=self.axes, norm="ortho")

    def inverse(self, coefficients: Tensor) -> Tensor:
        return torch.fft.ifftn(coefficients, dim=self.axes, norm="ortho").real

    def _axis_frequencies(self, side: int) -> Tensor:
        return 2 * torch.fft.fftfreq(side, dtype=torch.float64).abs()


class PackedDFT(ComplexDFT):
    """The DFT of a real signal in as many real numbers as the signal has.

    Bins u and -u are conjugate, so the earlier one holds √2 Re F and the later √2 Im F. A bin
    that is its own conjugate is real and holds F.
    """

    parts = 1

    def forward(self, x: Tensor) -> Tensor:
        spectrum = super().forward(x)
        real, imaginary = self._weights(x)
        return real * spectrum.real + imaginary * spectrum.imag

    def inverse(self, coefficients: Tensor) -> Tensor:
        real, imaginary = self._weights(coefficients)
        return super().inverse(torch.complex(real * coefficients, imaginary * coefficients))

    def _weights(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """`(*sides)` each: how much of a bin's real and imaginary part its coefficient holds."""
        index = torch.arange(math.prod(self.sides), device=like.device).view(self.sides)
        conjugate = index.flip(self.axes).roll([1] * len(self.axes), self.axes)  # the index of -u
        is_earlier = (index < conjugate).to(like.dtype)
        is_later = (index > conjugate).to(like.dtype)
        is_real = (index == conjugate).to(like.dtype)
        return math.sqrt(2) * is_earlier + is_real, math.sqrt(2) * is_later


class DWT(Transform):
    """Orthogonal periodised wavelets in Mallat's layout: each level splits the low-pass corner.

    On an odd side the last sample has no partner and joins the low band unchanged, so the transform
    stays orthogonal. A side shorter than the filter is not split further.
    """

    def __init__(self, sides: Sequence[int], wavelet: str = "haar", levels: int = 2) -> None:
        super().__init__(sides)
        self.wavelet = wavelet
        taps = pywt.Wavelet(wavelet).dec_len
        if max(sides) < taps:
            raise FredlibError(f"{wavelet} has {taps} taps, more than any side of {tuple(sides)}")
        if max(sides) > LONGEST_WAVELET_SIDE:
            raise FredlibError(f"wavelets take sides up to {LONGEST_WAVELET_SIDE:,}; use the dct")
        #: In order, each low-pass corner and the axis along which it is split.
        self.steps: list[tuple[tuple[slice, ...], int]] = []
        corner = list(sides)
        for _ in range(min(levels, max(sides).bit_length())):
            split = [axis for axis in self.axes if corner[axis] >= taps]
            region = tuple(slice(0, length) for length in corner)
            self.steps += [(region, axis) for axis in split]
            for axis in split:
                corner[axis] = (corner[axis] + 1) // 2

    def forward(self, x: Tensor) -> Tensor:
        return self._cascade(x, inverse=False)

    def inverse(self, coefficients: Tensor) -> Tensor:
        return self._cascade(coefficients, inverse=True)

    def _cascade(self, x: Tensor, inverse: bool) -> Tensor:
        steps = self.steps[::-1] if inverse else self.steps
        for corner, axis in steps:
            matrix = _wavelet_matrix(corner[axis].stop, self.wavelet, x.dtype, x.device)
            region = (slice(None),) * (x.dim() - len(corner)) + corner
            block = _along(axis, x[region], matrix.T if inverse else matrix)
            x = x.clone()
            x[region] = block
        return x


def _along(axis: int, x: Tensor, matrix: Tensor) -> Tensor:
    """Multiply each line of `x` along this axis, which counts from the end, by `matrix`."""
    if axis == -1:
        return x @ matrix
    return (matrix.T @ x.flatten(axis + 1)).view(x.shape)  # moving the axis would copy x twice


@functools.cache
def _dct_matrix(
    side: int, orthonormal: bool, inverse: bool, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Row a is the transform of unit vector a. At image sizes a product beats the FFT."""
    return _fft_dct(torch.eye(side, dtype=torch.float64), orthonormal, inverse).to(device, dtype)


def _fft_dct(x: Tensor, orthonormal: bool, inverse: bool) -> Tensor:
    function = torch_dct.idct if inverse else torch_dct.dct
    return function(x.contiguous(), norm="ortho" if orthonormal else None)


@functools.cache
def _wavelet_matrix(side: int, wavelet: str, dtype: torch.dtype, device: torch.device) -> Tensor:
    """One level, low band first. As a matrix it works in 3-D and has exact gradients."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources is deprecated")
        from pytorch_wavelets.dwt.lowlevel import afb1d

    bank = pywt.Wavelet(wavelet)
    even = side - side % 2
    filters = [torch.tensor(taps[::-1], dtype=torch.float64) for taps in (bank.dec_lo, bank.dec_hi)]
    identity = torch.eye(side, dtype=torch.float64)
    bands = afb1d(identity[:, None, None, :even], *filters, mode="periodization", dim=3)
    low, high = bands[:, :, 0].unbind(1)
    unpaired = identity[:, even:]
    return torch.cat([low, unpaired, high], 1).to(device, dtype)


WAVELETS = ("haar", "db2", "db3", "db4")
_FOURIER: dict[str, Callable[[Sequence[int]], Transform]] = {
    "dct": DCT,
    "dct-unnormalised": functools.partial(DCT, orthonormal=False),
    "dft": PackedDFT,
    "dft-complex": ComplexDFT,
}
TRANSFORMS = (*_FOURIER, *WAVELETS)


def make_transform(name: str, sides: Sequence[int], levels: int = 2) -> Transform:
    """The transform called `name` for signals `(..., *sides)`. `levels` is for wavelets."""
    if name not in TRANSFORMS:
        raise unknown("transform", name, TRANSFORMS)
    return DWT(sides, name, levels) if name in WAVELETS else _FOURIER[name](sides)
