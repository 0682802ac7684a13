# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F10
  section: D.4
  claim: FreD's gain over pixels holds under DC, DM and TM.
  rule: Under each loss, FreD is ahead of pixels on the ConvNet.
  answer:
    holds at reduced scale: "In short runs on CIFAR-10, FreD beats pixels under each of three losses, by {tm.gap} or more."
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
  answer:
    inconclusive: "At full scale under gradient matching, FreD beats pixels on three unseen networks by {full_scale.gap} or more; some short runs' leads are within the noise."
  parts:
    dc:
      says: Under DC, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: a smallest lead of 10.8 points, on VGG11
    dm:
      says: Under DM, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: a smallest lead of 25.7 points, on AlexNet
    tm:
      says: Under TM, FreD is ahead of pixels on every unseen network
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: a smallest lead of 13.0 points, on VGG11
    full_scale:
      says: Under DC it is also ahead on each of them at the paper's own settings
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: networks
      printed: a smallest lead of 10.8 points, on VGG11
- id: F13
  section: D.7
  claim: Under BPTT, FreD beats pixels that get as many steps.
  rule: At equal steps, FreD is ahead of pixels.
  answer:
    holds at reduced scale: "In a short run of backpropagation through time, FreD beats pixels that get as many steps, with {equal}."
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
  answer:
    holds at reduced scale: "In a short run of backpropagation through time, FreD also beats pixels that get ten times the steps, with {tenth}."
  parts:
    tenth:
      says: FreD is ahead of pixels that get ten times the steps
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 57.4 against about 49%
