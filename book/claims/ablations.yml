# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F14
  section: D.8
  claim: Every transform helps, and the DCT is usually the best.
  rule: Each transform is ahead of pixels, and the DCT of the others, at equal numbers stored.
  parts: # the repeats are distillation seeds
    helps: {says: "Every transform is ahead of pixels (the closest)", test: exceeds}
    wavelets: {says: "The DCT is ahead of the better wavelet", test: exceeds}
    complex: {says: "It is ahead of the DFT stored as complex numbers", test: exceeds}
    packed: {says: "It is ahead of the DFT stored without redundancy", test: exceeds}
- id: F16
  section: D.9, Table 8
  claim: Learning compressed beats compressing afterwards, and frequency beats space.
  rule: Both orderings hold in a two-by-two design at equal budget.
  figures:
    table_8: # CIFAR-10, DM, 40 images per class: ConvNet, AlexNet, VGG11, ResNet18
      full size: [61.2, 48.8, 53.9, 52.1]
      shrunk afterwards: [56.7, 44.6, 49.9, 49.5]
      masked afterwards: [59.3, 47.4, 52.5, 51.2]
      IDC: [59.6, 47.6, 52.2, 50.8]
      FreD: [60.5, 50.9, 54.8, 53.1]
  parts:
    space: {says: "IDC is ahead of shrinking afterwards", test: exceeds}
    frequency: {says: "FreD is ahead of masking afterwards", test: exceeds}
    afterwards: {says: "Masking afterwards is ahead of shrinking afterwards", test: exceeds}
    learnt: {says: "FreD is ahead of IDC", test: exceeds}
- id: F17
  section: D.9, Table 8
  claim: On a quarter of the budget, FreD transfers to other networks better than DM on pixels.
  rule: FreD is ahead on AlexNet, VGG11 and ResNet18.
  parts:
    alexnet: {says: "FreD is ahead of full-size pixels on AlexNet", test: exceeds}
    vgg11: {says: "FreD is ahead of full-size pixels on VGG11", test: exceeds}
    resnet18: {says: "FreD is ahead of full-size pixels on ResNet18", test: exceeds}
