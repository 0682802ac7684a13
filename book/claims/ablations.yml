# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F14
  section: D.8
  claim: FreD beats pixels whichever transform it uses.
  rule: Each transform is ahead of pixels, at equal numbers stored.
  answer:
    holds at reduced scale: "In short runs on CIFAR-10, FreD beats pixels with each of five transforms, by {helps.gap} or more."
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
  answer:
    reversed at our scale: "In our one short comparison the cosine transform beats the complex Fourier transform, but trails Haar's wavelet by {wavelets.gap}."
  note: We ran one case, where the paper speaks of most. The packed DFT is not the paper's.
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
  answer:
    inconclusive: "At full scale, learning small images beats shrinking learnt ones by {space.gap}; FreD's lead over masking learnt ones, {frequency.gap}, is within the noise."
  parts: # the first two are the full-scale runs
    space:
      says: IDC is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 59.6 against 56.7%
    frequency:
      says: FreD is ahead of masking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 60.5 against 59.3%
    short_space:
      says: In short runs, IDC is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
    short_frequency:
      says: In short runs, FreD is ahead of masking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F16b
  section: D.9, Table 8
  claim: Compressing in frequency beats compressing in space.
  rule: At equal budget this holds both afterwards and while learning.
  answer:
    inconclusive: "At full scale, dropping a learnt set's high frequencies beats shrinking it by {afterwards.gap}; FreD's lead over IDC, {learnt.gap}, is within the noise."
  parts: # the first two are the full-scale runs
    afterwards:
      says: Masking afterwards is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 59.3 against 56.7%
    learnt:
      says: FreD is ahead of IDC
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 60.5 against 59.6%
    short_afterwards:
      says: In short runs, masking afterwards is ahead of shrinking afterwards
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
    short_learnt:
      says: In short runs, FreD is ahead of IDC
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
- id: F17
  section: D.9, Table 8
  claim: On a quarter of the budget, FreD transfers to other networks better than DM on pixels.
  rule: FreD is ahead on AlexNet, VGG11 and ResNet18.
  answer:
    inconclusive: "In short runs on three other networks, FreD ties with pixels that have four times its budget, where the paper has it ahead."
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
