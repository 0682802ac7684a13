# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F14
  section: D.8
  claim: FreD beats pixels whichever transform it uses.
  rule: Each transform is ahead of pixels, at equal numbers stored.
  parts:
    helps:
      says: Every transform is ahead of pixels
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F14b
  section: D.8
  claim: The DCT is in most cases better than wavelets and the DFT.
  rule: The DCT is ahead of each, at equal numbers stored.
  note: We ran one case, where the paper speaks of most. The packed DFT is not the paper's, so we set its test apart after the runs.
  parts:
    wavelets:
      says: The DCT is ahead of both wavelets
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
    complex:
      says: The DCT is ahead of the complex DFT
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
    packed:
      says: The DCT is ahead of the packed DFT
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F16
  section: D.9, Table 8
  claim: Learning a compressed set beats compressing a learnt one.
  rule: At equal budget this holds in space and in frequency.
  figures:
    table_8: # CIFAR-10, DM, 40 images per class: ConvNet, AlexNet, VGG11, ResNet18
      full size: [61.2, 48.8, 53.9, 52.1]
      shrunk afterwards: [56.7, 44.6, 49.9, 49.5]
      masked afterwards: [59.3, 47.4, 52.5, 51.2]
      IDC: [59.6, 47.6, 52.2, 50.8]
      FreD: [60.5, 50.9, 54.8, 53.1]
  parts:
    space:
      says: IDC is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 59.6 against 56.7%
    frequency:
      says: FreD is ahead of masking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 60.5 against 59.3%
- id: F16b
  section: D.9, Table 8
  claim: Compressing in frequency beats compressing in space.
  rule: At equal budget this holds both afterwards and while learning.
  parts:
    afterwards:
      says: Masking afterwards is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 59.3 against 56.7%
    learnt:
      says: FreD is ahead of IDC
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 60.5 against 59.6%
- id: F17
  section: D.9, Table 8
  claim: On a quarter of the budget, FreD transfers to other networks better than DM on pixels.
  rule: FreD is ahead on AlexNet, VGG11 and ResNet18.
  parts:
    alexnet:
      says: FreD is ahead of full-size pixels on AlexNet
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 50.9 against 48.8%
    vgg11:
      says: FreD is ahead of full-size pixels on VGG11
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 54.8 against 53.9%
    resnet18:
      says: FreD is ahead of full-size pixels on ResNet18
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 53.1 against 52.1%
