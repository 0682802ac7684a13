# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F10
  section: D.4
  claim: FreD's gain over pixels holds under DC, DM and TM.
  rule: Under each loss, FreD is ahead of pixels on the ConvNet.
  note: This claim and F10b were one, which we split after the runs.
  figures:
    table_6: # CIFAR-10 at two images per class: [pixels, FreD]
      dc: {alexnet: [20.0, 39.8], vgg11: [28.0, 38.8], resnet18: [18.1, 33.0]}
      dm: {alexnet: [20.7, 46.4], vgg11: [22.3, 48.1], resnet18: [22.3, 49.7]}
      tm: {alexnet: [26.1, 44.1], vgg11: [38.0, 51.0], resnet18: [35.2, 53.9]}
  parts:
    dc:
      says: Under DC, FreD is ahead of pixels on the ConvNet
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
    dm:
      says: Under DM, FreD is ahead of pixels on the ConvNet
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
    tm:
      says: Under TM, FreD is ahead of pixels on the ConvNet
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F10b
  section: D.4, Table 6
  claim: FreD's gain over pixels holds on networks that were not used in distilling.
  rule: Under each loss, FreD is ahead of pixels on AlexNet, VGG11 and ResNet18.
  note: The test under DC was at first one, at the paper's settings. We split it in two when the shortened runs got more seeds.
  parts:
    dc:
      says: Under DC, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 39.8 against 20.0% on AlexNet
    dm:
      says: Under DM, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 46.4 against 20.7% on AlexNet
    tm:
      says: Under TM, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 53.9 against 35.2% on ResNet18
    full_scale:
      says: Under DC it is also ahead on each of them at the paper's own settings
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: 39.8 against 20.0% on AlexNet
- id: F13
  section: D.7
  claim: Under BPTT, FreD beats pixels that get as many steps.
  rule: At equal steps, FreD is ahead of pixels.
  figures: {pixels: 49, frequency: 57.4} # one image per class; the first lacks its decimal in print
  parts:
    equal:
      says: At equal steps FreD is ahead of pixels
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F13b
  section: D.7
  claim: Under BPTT, FreD beats pixels that get ten times the steps.
  rule: FreD is ahead of the longer run on pixels.
  parts:
    tenth:
      says: FreD is ahead of pixels that get ten times the steps
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 57.4 against about 49%
